// What the trees of the chaos run are owed. families.mjs makes them.
import { isDeepStrictEqual as same } from "node:util";

/** How often the looping child has to go round. */
export const ROUNDS = 12;

const CONDITIONS = ["Healthy", "Suspended", "FailingToStart"];

const count = (items, wanted) => items.filter((item) => item === wanted).length;

/**
 * Yields one line for each violation. `actors` has the state of each actor that has any table.
 * `cutStarts` names an actor once for each time that it has logged kills as the reason why it cannot start.
 */
export function* familyViolations({ families, actors, summary, cutStarts }) {
  for (const { parent, isDoomed } of families) {
    const members = Object.keys(actors).filter((name) => name.split("-")[0] === parent);
    const expected = isDoomed ? [] : ["", "-looping", "-failing", "-middle", "-leaf"].map((role) => parent + role);
    if (!same(members, expected)) {
      yield `T4 the family ${parent} has left [${members}]`;
      continue;
    }
    if (isDoomed) continue;
    const heardOf = (role) => actors[parent].heard.filter(([name]) => name === `${parent}-${role}`).map(([, change]) => change);
    // Any of them may run over its budget, or have two starts in a row cut off, and is then heard to recover.
    for (const [role, owed] of Object.entries({ looping: [], middle: [], failing: ["gave up: no"], absent: ["Destroyed"] })) {
      const conditions = ["Healthy", ...heardOf(role).filter((change) => CONDITIONS.includes(change))];
      const areChanges = conditions.every((condition, index) => condition !== conditions[index - 1]);
      const hasCause = count(conditions, "FailingToStart") <= count(cutStarts, `${parent}-${role}`);
      const others = heardOf(role).filter((change) => !CONDITIONS.includes(change));
      const isRight = areChanges && hasCause && conditions.at(-1) === "Healthy" && same(others, owed);
      if (!isRight) yield `T1 ${parent} heard [${heardOf(role)}] of its ${role} one`;
    }
    const [{ rounds }, { notes }] = [actors[`${parent}-looping`], actors[`${parent}-leaf`]];
    if (rounds !== ROUNDS) yield `T7 ${parent}-looping made ${rounds} of its ${ROUNDS} rounds`;
    if (!same(notes, ["once"])) yield `T4 ${parent}-leaf noted [${notes}]`;
  }
  const living = families.filter(({ isDoomed }) => !isDoomed).length;
  if (summary.actors !== 5 * living || summary.troubled !== living) {
    yield `T8 the directory lists ${summary.actors} actors, ${summary.troubled} in trouble, for ${living} families`;
  }
  if (summary.jobs.some((job) => !job.finished)) yield "T9 a job over the fleet did not finish";
}
