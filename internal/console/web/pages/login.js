import { signIn } from "../api/http.js";
import { fill, h } from "../ui/dom.js";
import { button, failure, field } from "../ui/parts.js";

/**
 * @param {HTMLElement} root
 * @param {() => Promise<void>} proceed
 * @param {boolean} mayDecline whether the server also lets the user in unasked
 */
export function loginPage(root, proceed, mayDecline) {
  const role = h("input", { autocomplete: "username", autocapitalize: "off", required: true });
  const password = h("input", { type: "password", autocomplete: "current-password", required: true });
  const problem = h("div");
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await signIn(role.value, password.value);
      await proceed();
    } catch (error) {
      fill(problem, failure(error));
      password.select();
    }
  }
  const form = h(
    "form",
    { class: "card", onsubmit },
    h("h1", { class: "brand" }, h("img", { src: "console/icon.svg", alt: "" }), "Millrace"),
    field("Role", role),
    field("Password", password),
    problem,
    h("button", { class: "primary" }, "Sign in"),
    mayDecline && button("Cancel", proceed),
  );
  document.title = "Sign in · Millrace";
  fill(root, h("main", { class: "login" }, form));
  role.focus();
}
