// Text is typed in whichever direction its script runs.
document.addEventListener("focusin", ({ target }) => target.matches("input, textarea") && (target.dir = "auto"));

document.addEventListener("keydown", (event) => {
  if (!event.target.closest("#decision")) return;
  // A held Enter would accept drafts that no one has seen.
  if (event.key === "Enter" && event.repeat) event.stopPropagation(), event.preventDefault();
  const button = { PageUp: "#back", PageDown: "#skip" }[event.key];
  if (button) event.preventDefault(), document.querySelector(button).click();
}, true);
