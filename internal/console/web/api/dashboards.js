// Dashboards are rows of console.dashboards, so they are shared, granted and backed up like any other data.

import { Failure, query } from "./http.js";

/** @import { Kind } from "../charts/view.js" */
/** @typedef {{title: string, kind: Kind, sql: string, wide?: boolean}} Panel */
/** @typedef {{name: string, panels: Panel[], stored: string}} Dashboard */

/** As many as one connection may watch. */
const MOST_PANELS = 64;

/** @param {unknown} error */
const isMissing = (error) => error instanceof Failure && ["42P01", "3F000"].includes(error.report.sqlstate ?? "");

/**
 * @param {string} sql
 * @param {unknown[]} [params]
 */
async function read(sql, params) {
  try {
    return (await query(sql, { params })).records();
  } catch (error) {
    if (isMissing(error)) return [];
    throw error;
  }
}

/**
 * @param {string} sql
 * @param {...unknown} params
 */
const write = async (sql, ...params) => (await query(sql, { params, writes: true })).count;

export const listDashboards = () =>
  read("SELECT name, CASE WHEN jsonb_typeof(panels) = 'array' THEN jsonb_array_length(panels) END AS panels FROM console.dashboards ORDER BY lower(name), name");

/**
 * @param {string} name
 * @returns {Promise<Dashboard | undefined>}
 */
export async function findDashboard(name) {
  const [row] = await read("SELECT panels FROM console.dashboards WHERE name = $1", [name]);
  if (!row) return undefined;
  const stored = String(row.panels);
  const panels = JSON.parse(stored);
  if (!Array.isArray(panels) || panels.length > MOST_PANELS || !panels.every((panel) => typeof panel?.sql === "string")) {
    throw new Failure({
      message: `the panels of the dashboard "${name}" cannot be read`,
      hint: `In console.dashboards they must be an array of up to ${MOST_PANELS} objects like {"title": "Orders", "kind": "number", "sql": "SELECT 1"}.`,
    });
  }
  return { name, panels, stored };
}

/**
 * @param {string} name
 * @param {Panel[]} panels
 */
export async function createDashboard(name, panels) {
  const insert = () => write("INSERT INTO console.dashboards (name, panels) VALUES ($1, $2) ON CONFLICT DO NOTHING", name, panels);
  const inserted = await insert().catch(async (error) => {
    if (!isMissing(error)) throw error;
    await write("CREATE SCHEMA IF NOT EXISTS console; CREATE TABLE IF NOT EXISTS console.dashboards (name text PRIMARY KEY, panels jsonb NOT NULL)");
    return insert();
  });
  if (!inserted) throw new Failure({ message: `there is already a dashboard "${name}"` });
}

/**
 * Fails if someone else has changed the dashboard since it was read.
 * @param {Dashboard} dashboard
 * @param {Panel[]} panels
 * @returns {Promise<Dashboard>}
 */
export async function savePanels({ name, stored }, panels) {
  if (panels.length > MOST_PANELS) throw new Failure({ message: `a dashboard has at most ${MOST_PANELS} panels` });
  if (!(await write("UPDATE console.dashboards SET panels = $2 WHERE name = $1 AND panels = $3::text::jsonb", name, panels, stored))) {
    throw new Failure({ message: `the dashboard "${name}" has changed since it was opened`, hint: "Reload the page, and make your change again." });
  }
  return { name, panels, stored: JSON.stringify(panels) };
}

/** @param {string} name */
export const deleteDashboard = (name) => write("DELETE FROM console.dashboards WHERE name = $1", name);
