"""What people type, in a command or on a page, turned into studies, levels and policies.

Import from the modules themselves: those that the commands name at once load nothing heavy.
"""
