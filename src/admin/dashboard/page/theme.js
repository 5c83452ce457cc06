// The switch between the system's theme, light and dark.
{
  const THEMES = ["auto", "light", "dark"];
  const KEY = "logweir-theme";
  const root = document.documentElement;

  // A browser that blocks storage throws, and the choice then lasts as long as the page.
  const withStorage = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  };

  const stored = withStorage((storage) => storage.getItem(KEY));
  root.dataset.theme = THEMES.includes(stored) ? stored : "auto";

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    const label = () => (button.textContent = `Theme: ${root.dataset.theme}`);
    label();
    button.addEventListener("click", () => {
      root.dataset.theme = THEMES[(THEMES.indexOf(root.dataset.theme) + 1) % THEMES.length];
      withStorage((storage) => storage.setItem(KEY, root.dataset.theme));
      label();
    });
  });
}
