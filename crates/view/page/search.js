import { ACTIONS, metres } from "./actions.js";
import { Caller } from "./api.js";
import { Demo } from "./demo.js";
import { find, offer } from "./dom.js";
import { RoomMap } from "./map.js";

const HEADINGS = ["north", "east", "south", "west"];

/**
 * The FurnMove planner's search, spreading over the room.
 * @implements {Tab}
 */
export class PlannerSearch {
  #form = find("#search form", HTMLFormElement);
  #demo = new Demo(find("#search", HTMLElement));
  #map = new RoomMap(this.#demo.picture);
  #caller = new Caller();

  constructor() {
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#plan();
    });
  }

  /** @param {Catalogue} catalogue */
  enter({ scenes }) {
    const select = find("[name=scene]", HTMLSelectElement, this.#form);
    if (select.length) return;
    offer(select, scenes.map((name) => [name]));
    this.#plan();
  }

  leave() {
    this.#demo.pause();
  }

  async #plan() {
    const search = await this.#caller.ask("search", Object.fromEntries(new FormData(this.#form)));
    if (!search) return;
    const { room, start, expanded, plan } = search;
    const course = [start, ...(plan ?? []).map(({ after }) => after)];
    this.#map.setRoom(room, [...course, ...expanded]);
    let drawn = 0;
    const show = (/** @type {number} */ line) => {
      if (line < drawn) this.#map.clearVisits();
      expanded.slice(line < drawn ? 0 : drawn, line).forEach(({ tv }) => this.#map.visit(tv));
      drawn = line;
      this.#map.show([expanded[line - 1] ?? start]);
      return [];
    };
    this.#demo.open({
      lines: narrate(search),
      show,
      plan: plan && plan.map(({ actions }) => actions.map((action) => ACTIONS[action].name).join(" + ")),
      stepsPerSecond: 5,
      carryOut: (progress) => this.#map.show(course.slice(0, Math.ceil(progress) + 1), progress ? 0.2 : 0),
    });
  }
}

/**
 * @param {Search} search
 * @returns {Line[]}
 */
function narrate({ start, expanded, omitted, plan, seconds }) {
  let nearest = start.distance;
  const lines = expanded.map(({ tv, distance }) => {
    const isNearer = distance < nearest;
    nearest = Math.min(nearest, distance);
    const text = `Expand: TV at (${tv[0].toFixed(2)}, ${(-tv[1]).toFixed(2)}) facing ${HEADINGS[tv[2]]}, ${metres(distance)} to go`;
    return { kind: isNearer ? "apply" : "goal", text: `${text}${isNearer ? ", the nearest yet" : ""}.`, depth: 0 };
  });
  const effort = `${expanded.length + omitted} states expanded in ${seconds.toFixed(2)} s${omitted ? `, the last ${omitted} not shown` : ""}`;
  const ending = plan ? { kind: "solved", text: `Solved in ${plan.length} steps: ${effort}.` } : { kind: "unsolvable", text: "No plan exists." };
  return [{ kind: "start", text: `The TV starts ${metres(start.distance)} from the goal.`, depth: 0 }, ...lines, { ...ending, depth: 0 }];
}
