// Draws each figure.picture, from the JSON inside it or from the address in its data-source.
"use strict";

async function drawPicture(holder, given) {
  const [title, caption, plot] = ["h2", "figcaption p", ".plot"].map((part) => holder.querySelector(part));
  holder.setAttribute("aria-busy", "true");
  try {
    const inline = holder.querySelector("script");
    const picture = given ?? (inline ? JSON.parse(inline.textContent) : await call("GET", holder.dataset.source));
    title.textContent = picture.title;
    caption.textContent = picture.caption;
    holder.classList.remove("empty");
    await Plotly.newPlot(plot, picture.figure.data, picture.figure.layout, {
      responsive: true,
      displaylogo: false,
      modeBarButtons: [["toImage", "resetScale2d"]],
      toImageButtonOptions: { filename: "picture", scale: 2 },
    });
  } catch (problem) {
    holder.classList.add("empty");
    caption.textContent = problem.message;
  }
  holder.removeAttribute("aria-busy");
}

document.querySelectorAll("figure.picture").forEach((holder) => drawPicture(holder));
