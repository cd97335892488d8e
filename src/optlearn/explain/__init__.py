"""Pictures of a study, and a report made of them."""
