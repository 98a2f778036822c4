import { fill, h } from "./dom.js";
import { button, failure } from "./parts.js";

/** @import { Child } from "./dom.js" */

/**
 * Opens a dialog. It stays open, with the error, if its action fails.
 * @param {string} title
 * @param {Child[]} content
 * @param {{label: string, act: () => Promise<unknown>, isDangerous?: boolean}} [action]
 */
export function openDialog(title, content, action) {
  const problem = h("div");
  const confirm = action && h("button", { class: action.isDangerous ? "danger" : "primary" }, action.label);
  /** @param {Event} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (!confirm || confirm.disabled) return;
    confirm.disabled = true;
    try {
      await action.act();
      dialog.close();
    } catch (error) {
      fill(problem, failure(error));
    }
    confirm.disabled = false;
  };
  const buttons = h("footer", {}, button(action ? "Cancel" : "Close", () => dialog.close()), confirm);
  const form = h("form", { onsubmit }, h("h2", {}, title), ...content, problem, buttons);
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
