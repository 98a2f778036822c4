import { listDashboards } from "../api/dashboards.js";
import { fill, h } from "../ui/dom.js";
import { counted } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { address, button, empty, heading, spacer } from "../ui/parts.js";
import { newDashboard } from "./dashboard_forms.js";

/** @import { Page } from "../main.js" */

/** @type {Page} */
export async function dashboardsPage({ root }) {
  const tiles = (await listDashboards()).map(({ name, panels }) =>
    h("a", { class: "card", href: address("dashboards", name) }, icon("dashboards"), h("strong", {}, name), h("small", {}, counted(Number(panels), "panel"))),
  );
  fill(
    root,
    heading("Dashboards", spacer(), button("New dashboard", newDashboard, { symbol: "add" })),
    tiles.length > 0
      ? h("div", { class: "tiles" }, ...tiles)
      : h("div", { class: "card" }, empty("No dashboards yet", "Run a query and choose “Add to dashboard”. Its panel then changes as the data does.")),
  );
}
