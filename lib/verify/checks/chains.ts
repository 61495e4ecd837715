/**
 * Escalation against a declared rule. The initial state is any state, so one write stands for all that precede it. Two
 * things need longer chains: an exempt write that rests on a forged row, and a write that turns the rule TRUE before
 * the policies follow. The search goes backwards for the first and forwards for the second.
 */

import { must } from "../../core/unreachable";
import { SIGNED_IN } from "../../program/intent/callers";
import { relationOf, tableName } from "../../schema/catalog/lookup";
import type { Oid } from "../../schema/catalog/types";
import { strangerModel } from "../inferred/stranger";
import type { EntryPoint } from "../routes/entry-points";
import { trustableOf } from "../routes/entry-points";
import type { VerificationCondition } from "../solve";
import { addAttack } from "./answers";
import type { CellQuery, CellVerifier } from "./cell-verifier";
import type { CellCondition } from "./condition";
import { tablesDeciding, tablesRead, twoSteps } from "./escalation";
import { tablesExempting } from "./exemption";
import { takesOver, tenantTables, writesUnasked } from "./forgery";
import { memoized } from "./memo";
import type { Opening } from "./opening";
import { opensStep } from "./opening";
import type { AttackPath } from "./proof";
import type { Chain } from "./setup";
import { NO_SETUP, otherWritesOf, tablesConsulted, tablesNeeded } from "./setup";
import { provesNoTurn, refuteTurn, variantOf } from "./turns";
import type { Analysis, Cell, CheckOutcome } from "./types";

/** The most writes that may come before the one that turns the rule, and the most that may come after it. */
const MAX_EARLIER_WRITES = 3;
const MAX_LATER_WRITES = 2;
const LONG_CHAIN: CheckOutcome = {
  kind: "open",
  cause: { kind: "opaque", opaque: { what: "a long chain of writes", location: null, routine: null } },
};

/** Writes in order, the last of which is `write`. */
interface Writes {
  readonly before: Chain;
  readonly write: EntryPoint;
  readonly role: string;
}

function stepsOf({ before, write }: Writes): [EntryPoint, ...EntryPoint[]] {
  const [first, ...rest] = before.steps;
  return first ? [first, ...rest, write] : [write];
}

function pathOf(writes: Writes, second: EntryPoint | null): AttackPath {
  const { before, write } = writes;
  return before.steps.length === 0 && !before.otherRole
    ? { kind: "escalation", first: write, second }
    : { kind: "chain", steps: [...stepsOf(writes), ...(second ? [second] : [])], otherRole: before.otherRole };
}

/** The other tables that a call or a write's triggers read, if they write a deciding table and the intent doesn't trust that. */
function tablesFeeding({ schema, intent }: Analysis, write: EntryPoint, deciding: ReadonlySet<Oid>): Set<Oid> {
  if (write.kind === "download") return new Set();
  const code =
    write.kind === "call"
      ? [write.effects]
      : must(schema.program.relations.get(write.relation.oid)).triggers.flatMap(({ body }, index) => {
          const { commands, routine } = must(write.relation.triggers[index]);
          const isRun = commands.some((one) => one === write.command) && !schema.trusted.has(routine);
          return isRun ? schema.effects.of(body.statements) : [];
        });
  const read = code.flatMap(({ reads, writes }) =>
    [...writes.keys()].some((oid) => deciding.has(oid) && !intent.trusted.writes.has(oid)) ? [...reads] : [],
  );
  return new Set(read.filter((oid) => !deciding.has(oid) && (write.kind === "call" || oid !== write.relation.oid)));
}

export class ChainSearch {
  private readonly analysis: Analysis;
  /** Whether some writes may turn the rule TRUE in a way that isn't meant. */
  mayTurn = false;

  constructor(
    private readonly verifier: CellVerifier,
    private readonly cell: Cell,
    /** The steps that may reach the cell's rows. */
    private readonly reaching: readonly { entry: EntryPoint; role: string }[],
    private readonly check: (query: CellQuery<CellCondition>) => Promise<void>,
  ) {
    this.analysis = verifier.analysis;
  }

  /** The shortest chains come first. */
  async run(): Promise<void> {
    const { analysis } = this;
    const deciding = tablesRead(analysis, this.cell);
    const roles = new Set(this.reaching.map(({ role }) => role));
    if (roles.size === 0) return;
    if (deciding.size === 0) return this.followFedAccounts(roles);
    const all = await this.writersOf(deciding);
    const turning = all.filter(({ role }) => roles.has(role)).map((one): Writes => ({ ...one, before: NO_SETUP }));
    for (const writes of turning) await this.follow(writes);
    // The caller may also sign out before they reach the row.
    const bySecondAccount = [...(this.hasSecondAccounts(SIGNED_IN) ? roles : [])].flatMap((reader) =>
      all
        .filter(({ write, role }) => write.kind !== "account" && [role, reader].includes("authenticated"))
        .map(({ write, role }): Writes => ({ before: { ...NO_SETUP, otherRole: role }, write, role: reader })),
    );
    for (const writes of bySecondAccount) await this.follow(writes);
    turning.push(...bySecondAccount);
    await this.followTakeovers(bySecondAccount);

    // The list grows as the loop goes.
    for (const writes of turning) turning.push(...(await this.followForgeries(writes)));
    await this.followForgedTrust(deciding, roles);
    await this.followFedAccounts(roles);
    if (roles.has(SIGNED_IN) && this.hasSecondAccounts(SIGNED_IN)) await this.followPlantedRows(deciding);
  }

  private hasSecondAccounts(role: string): boolean {
    return this.analysis.schema.platform === "supabase" && role === "authenticated";
  }

  /** Once a route is undecided, only the simplest chains are worth a try. */
  private skips({ before }: Writes): boolean {
    const { fault, open } = this.verifier;
    return fault !== null || (open !== null && before !== NO_SETUP);
  }

  private async writersOf(tables: ReadonlySet<Oid>): Promise<{ write: EntryPoint; role: string }[]> {
    const { verifier } = this;
    for (const oid of tables) verifier.touched.add(oid);
    const found: { write: EntryPoint; role: string }[] = [];
    for (const write of tables.size > 0 ? verifier.untrusted(this.analysis.routes.writing(tables)) : [])
      for (const role of write.roles) if (!(await verifier.isClosed(write, role))) found.push({ write, role });
    return found;
  }

  /** Asks whether the writes turn the rule TRUE, and then whether anything reaches the row. */
  private async follow(writes: Writes): Promise<void> {
    const { verifier, cell } = this;
    const { before, write, role } = writes;
    if (this.skips(writes) || stepsOf(writes).some((step) => verifier.skipsOpaque(step))) return;
    if (provesNoTurn(verifier, cell, write, role, pathOf(writes, null), before)) return;
    this.mayTurn = true;
    const seconds = this.reaching.filter((route) => route.role === role).map(({ entry }) => entry);
    for (const second of seconds) {
      await this.check(this.queryOf(writes, second));
      // Once the cell can't be proved, only the simplest second step is worth a try.
      if (verifier.isPastProof) return;
    }
    for (const second of seconds) await this.followLaterWrites(writes, second);
  }

  private queryOf(writes: Writes, second: EntryPoint): CellQuery<CellCondition> {
    const { before, write, role } = writes;
    return {
      name: `escalation ${variantOf(before)}`,
      path: pathOf(writes, second),
      steps: [...stepsOf(writes), second],
      role,
      encode: () => twoSteps(this.analysis, this.cell, write, second, role, before),
    };
  }

  /** The writes, after each step by which the caller or their second account may make a row of these tables. */
  private async afterForgery(writes: Writes, tables: ReadonlySet<Oid>, forges: Chain["forges"]): Promise<Writes[]> {
    const writers = (await this.writersOf(tables)).filter(
      ({ write }) => write.kind !== "account" || forges === "exemption",
    );
    const { before } = writes;
    const after = (first: EntryPoint, role?: string): Writes => {
      const otherWrites = [...(role ? [0] : []), ...otherWritesOf(before).map((position) => position + 1)];
      const steps = [first, ...before.steps];
      const otherRole = role ?? before.otherRole;
      return { ...writes, before: { steps, blamed: 0, gainedIn: tables, forges, otherRole, otherWrites } };
    };
    const others = writers.filter(({ write, role }) => write.kind !== "account" && role === (before.otherRole ?? role));
    return [
      ...writers.filter(({ role }) => role === writes.role).map(({ write }) => after(write)),
      ...(this.hasSecondAccounts(writes.role) ? others.map(({ write, role }) => after(write, role)) : []),
    ];
  }

  /** Tries to forge what exempts the first of some writes. Returns the longer chains, whose start may be exempt in turn. */
  private async followForgeries(writes: Writes): Promise<Writes[]> {
    const { verifier, analysis, cell } = this;
    const { before, write, role } = writes;
    const tables = tablesExempting(analysis, stepsOf(writes)[0]);
    if (tables.size === 0 || verifier.fault || verifier.open || !(await this.mayForge(tables))) return [];
    const path = pathOf(writes, null);
    const needless = refuteTurn(verifier, cell, write, role, path, before, "meant");
    const outcome = needless ?? (before.steps.length === MAX_EARLIER_WRITES ? LONG_CHAIN : null);
    if (outcome) {
      verifier.record({ path, role }, outcome);
      return [];
    }
    const longer = await this.afterForgery(writes, tables, "exemption");
    for (const each of longer) await this.follow(each);
    // A second account may have forged what exempts its own write. The accounts take no further turns.
    return longer.filter(({ before }) => otherWritesOf(before).every((position, index) => position === index));
  }

  /** False if every write to these tables is exempt, and so is every write to the tables that exempt it, and so on. */
  private async mayForge(start: ReadonlySet<Oid>): Promise<boolean> {
    const { verifier, analysis } = this;
    const tables = new Set(start);
    for (const oid of tables)
      for (const { write, role } of await this.writersOf(new Set([oid]))) {
        const encode = (): VerificationCondition => writesUnasked(analysis, write, role, new Set([oid]));
        const name = `unasked write to ${tableName(relationOf(analysis.schema.catalog, oid))}`;
        const query = { name, path: pathOf({ before: NO_SETUP, write, role }, null), steps: [write], role, encode };
        const outcome = verifier.prove(query);
        if (outcome?.kind !== "proved") return true;
        verifier.record(query, outcome);
        for (const next of tablesExempting(analysis, write)) tables.add(next);
      }
    return false;
  }

  /** Trusted code needs no proof. An attack counts if it forges a row for that code, and Postgres shows that it needs to. */
  private async followForgedTrust(deciding: ReadonlySet<Oid>, roles: ReadonlySet<string>): Promise<void> {
    const { verifier, analysis } = this;
    const isTrusted = ({ effects }: EntryPoint): boolean =>
      [...effects.calls].some((oid) => analysis.schema.trusted.has(oid)) ||
      [...effects.writes.keys()].some((oid) => deciding.has(oid) && analysis.intent.trusted.writes.has(oid));
    for (const write of analysis.routes.writing(deciding)) {
      if (!isTrusted(write) && !analysis.schema.trusted.has(trustableOf(write)?.oid ?? -1)) continue;
      for (const role of write.roles.filter((one) => roles.has(one))) {
        const second = must(this.reaching.find((route) => route.role === role)).entry;
        const read = new Set([...tablesConsulted(analysis, write)].filter((oid) => !deciding.has(oid)));
        if (write.effects.anything || (await verifier.isClosed(write, role))) continue;
        for (const writes of await this.afterForgery({ before: NO_SETUP, write, role }, read, "trust")) {
          if (this.skips(writes)) return;
          const outcome = await verifier.attack(this.queryOf(writes, second), ["replayable", "no-secret"]);
          if (outcome.kind === "violated")
            addAttack(
              verifier,
              { ...outcome.counterexample, cell: verifier.cell },
              { isProblem: true, kind: "declared" },
            );
        }
      }
    }
  }

  /** An account's trigger may give access by a row that the caller has forged, as one that accepts invitations does. */
  private async followFedAccounts(roles: ReadonlySet<string>): Promise<void> {
    const { analysis } = this;
    const role = SIGNED_IN;
    const deciding = tablesDeciding(analysis, this.cell);
    for (const write of roles.has(role) && deciding.size > 0 ? analysis.routes.writing(deciding) : []) {
      if (write.kind !== "account") continue;
      const read = [...write.effects.reads].filter((oid) => oid !== write.relation.oid);
      const chains = await this.afterForgery({ before: NO_SETUP, write, role }, new Set(read), "trust");
      // Nobody acts with an account before they sign up for it.
      for (const writes of chains) if (write.command === "update" || writes.before.otherRole) await this.follow(writes);
    }
  }

  /** A tenant's owner gives access by right, but not if they are a second account that has made itself the owner. */
  private async followTakeovers(bySecondAccount: readonly Writes[]): Promise<void> {
    const { analysis, cell } = this;
    const giving = bySecondAccount.filter(({ before }) => before.otherRole === SIGNED_IN);
    for (const tenant of new Set(giving.length > 0 ? tenantTables(analysis.schema.catalog, cell.table) : []))
      for (const { write, role } of await this.writersOf(new Set([tenant.oid]))) {
        if (role !== SIGNED_IN || !write.effects.writes.get(tenant.oid)?.update.size || this.verifier.isPastProof)
          continue;
        const key = `takes over ${tenant.oid} ${analysis.routes.positionOf(write)}`;
        const { kind } = memoized(analysis, key, () => ({
          kind: strangerModel(() => takesOver(analysis, write, role, tenant)).kind,
        }));
        if (kind !== "satisfiable") continue;
        const before = {
          steps: [write],
          blamed: 0,
          gainedIn: new Set([tenant.oid]),
          otherRole: role,
          otherWrites: [0, 1],
        };
        for (const writes of giving) await this.follow({ ...writes, before });
      }
  }

  /** Another user's ordinary write, call or sign-up may run code that gives access by a row which the caller has planted. */
  private async followPlantedRows(deciding: ReadonlySet<Oid>): Promise<void> {
    const { verifier, analysis } = this;
    for (const { write, role } of await this.writersOf(deciding)) {
      if (write.kind === "download" || role !== SIGNED_IN) continue;
      const { name, location } = write.kind === "call" ? write.routine : write.relation;
      const named = write.kind === "statement" ? [write.relation] : [];
      const read = tablesFeeding(analysis, write, deciding);
      for (const { write: plant, role: planter } of await this.writersOf(read)) {
        // A write to the planted row, or one that points at it, is an approval.
        const isSeen = named
          .flatMap(({ oid, foreignKeys }) => [oid, ...foreignKeys.map(({ target }) => target)])
          .some((oid) => plant.effects.writes.has(oid) && read.has(oid));
        if (planter !== role || isSeen || verifier.isPastProof) continue;
        const before: Chain = {
          steps: [plant],
          blamed: 0,
          gainedIn: read,
          forges: "trust",
          otherRole: role,
          otherWrites: [1],
          isUnwitting: true,
          needsNoInput: true,
        };
        const second = must(this.reaching.find((route) => route.role === role)).entry;
        const outcome = await verifier.attack(this.queryOf({ before, write, role }, second), [
          "replayable",
          "no-secret",
        ]);
        // The other user may mean to give the access, so even a replayed attack makes the cell UNKNOWN, not VULNERABLE.
        if (outcome.kind !== "violated") continue;
        const cause =
          write.kind === "call"
            ? `calls ${name}(), it`
            : `${write.kind === "account" ? "signs up or changes their account" : `writes to ${name}`}, a trigger`;
        const explanation = `When another user ${cause} may give access to whoever has stored a row that it reads, and any user can store one. If that is meant, name the ${write.kind === "call" ? "" : "trigger's "}function under [@trusted].`;
        const opaque = { what: "a planted row", location, routine: null, explanation };
        verifier.undecided.push({ path: null, cause: { kind: "opaque", opaque } });
      }
    }
  }

  /** The writes turn the rule TRUE, and `second` can't yet reach the row. Further writes may let it. */
  private async followLaterWrites(writes: Writes, second: EntryPoint): Promise<void> {
    const { verifier, analysis } = this;
    const { role } = writes;
    const own = await this.writersAfter(stepsOf(writes), role);
    const consulted = tablesConsulted(analysis, second);
    const actors = this.hasSecondAccounts(role) ? [undefined, role] : [undefined];
    const last = own
      .filter(({ effects }) => [...effects.writes.keys()].some((oid) => consulted.has(oid)))
      .flatMap((write) => actors.map((otherRole): Opening => ({ write, otherRole, second, role })))
      .filter((opening) => this.mayOpen(opening));
    if (last.length === 0) return;

    const turnedBy = writes.before.steps.length;
    let middles: EntryPoint[][] = [[]];
    for (let count = 1; count <= MAX_LATER_WRITES; count++) {
      for (const middle of middles)
        for (const { write, otherRole } of last) {
          if (verifier.isPastProof) return;
          const steps = [...stepsOf(writes), ...middle];
          const otherWrites = [...otherWritesOf(writes.before), ...(otherRole ? [steps.length] : [])];
          const actor = { otherRole: writes.before.otherRole ?? otherRole, otherWrites };
          const before = { ...writes.before, ...actor, steps, turnedBy, blamed: writes.before.blamed ?? turnedBy };
          await this.check(this.queryOf({ before, write, role }, second));
        }
      middles = middles.flatMap((middle) => own.map((write) => [...middle, write]));
    }
    if (!verifier.isPastProof) verifier.record({ path: pathOf(writes, second), role }, LONG_CHAIN);
  }

  /** The writes that may depend on these steps. Any other could as well come first, so the initial state covers it. */
  private async writersAfter(steps: readonly EntryPoint[], role: string): Promise<EntryPoint[]> {
    const { verifier, analysis } = this;
    const { routes, intent } = analysis;
    const changed = new Set(steps.flatMap(({ effects }) => [...effects.writes.keys()]));
    const candidates = routes.entries.flatMap((write) => {
      const written = [...write.effects.writes.keys()];
      const isTrusted = written.some((oid) => intent.trusted.writes.has(oid));
      if (written.length === 0 || isTrusted || write.kind === "account" || !write.roles.includes(role)) return [];
      return { write, written, needs: tablesNeeded(analysis, write) };
    });
    const found = new Set<EntryPoint>();
    for (const oid of changed)
      for (const { write, written, needs } of candidates) {
        if (!needs.has(oid) || found.has(write)) continue;
        if (verifier.untrusted([write]).length === 0 || (await verifier.isClosed(write, role))) continue;
        found.add(write);
        for (const one of written) changed.add(one);
      }
    for (const oid of changed) verifier.touched.add(oid);
    return [...found];
  }

  private mayOpen(opening: Opening): boolean {
    const { verifier, analysis, cell } = this;
    const { write, otherRole, second, role } = opening;
    const query = {
      name: `opens ${otherRole}`,
      path: pathOf({ before: { ...NO_SETUP, otherRole }, write, role }, second),
      steps: [write, second],
      role,
    };
    const outcome = verifier.prove({ ...query, encode: () => opensStep(analysis, cell, opening) });
    if (outcome?.kind === "proved") verifier.record(query, outcome);
    return outcome?.kind !== "proved";
  }
}
