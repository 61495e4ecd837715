import { Dice } from "../generator/dice";

/** Mallory and Eve are the attacker's two accounts. Alice owns the secret, and only uses the app as it is meant. */
export type AppUser = "mallory" | "eve" | "alice";

export interface AppMove {
  readonly actor: AppUser;
  readonly sql: string;
  /** Whether the platform runs it for the actor, as it does an edit of their metadata. */
  readonly byPlatform?: boolean;
}

/** An app in which only Alice may read or change her note, whatever the attacker does. */
export interface FlowApp {
  readonly seed: number;
  /** The constructs that it is made of, its family first. */
  readonly traits: readonly string[];
  readonly schema: string;
  readonly intent: string;
  /** SQL that stores the rows which both databases share. */
  readonly rows: string;
  /** The oracle tries each short sequence of `writes`, and then all `reads`. */
  readonly writes: readonly AppMove[];
  readonly reads: readonly AppMove[];
}

export const OWN = "user_id = auth.uid()";
export const DEFINER = "security definer set search_path = public";

/** Collects the parts of one app. */
export class AppBuilder {
  readonly dice: Dice;
  readonly traits: string[] = [];
  readonly schema: string[] = [];
  readonly intent: string[] = [];
  readonly rows: string[] = [];
  readonly writes: AppMove[] = [];
  readonly reads: AppMove[] = [];

  constructor(
    seed: number,
    private readonly maySlip: boolean,
  ) {
    this.dice = new Dice(seed);
  }

  /** A guard, or now and then a mistake in its place. It rolls the same dice either way, so that twins match. */
  guard(right: string, ...mistakes: string[]): string {
    const [slips, mistake] = [this.dice.chance(65), this.dice.pick(mistakes)];
    return slips && this.maySlip ? mistake : right;
  }

  /** Runs one of the named choices, and notes its name. */
  choose<T>(choices: Readonly<Record<string, () => T>>): T {
    const [name, make] = this.dice.pick(Object.entries(choices));
    this.traits.push(name);
    return make();
  }

  /** A table with row-level security, and with policies such as `for select using (true)`. */
  table(name: string, columns: string, ...policies: string[]): void {
    this.schema.push(`create table ${name} (${columns});`, `alter table ${name} enable row level security;`);
    for (const policy of policies) this.policy(name, policy);
  }

  policy(table: string, clauses: string): void {
    this.schema.push(`create policy p${this.schema.length} on ${table} ${clauses};`);
  }

  plpgsql(signature: string, body: string, rights = DEFINER): void {
    this.schema.push(`create function ${signature} language plpgsql ${rights} as $$ ${body} $$;`);
  }

  /** A view with its owner's rights, on which callers have only these privileges. */
  view(name: string, query: string, privileges = "select"): void {
    this.schema.push(
      `create view ${name} as ${query};`,
      `revoke all on ${name} from anon, authenticated;`,
      `grant ${privileges} on ${name} to authenticated;`,
    );
  }

  /** Has each row that a command writes to a table cause a statement, with the owner's rights. */
  onWrite(table: string, command: "insert" | "update" | "delete", statement: string): void {
    const name = `on_${table}_${command}`;
    const trigger = (kind: string, timing: string, deferral = ""): void => {
      const row = command === "delete" ? "old" : "new";
      this.plpgsql(`${name}() returns trigger`, `begin ${statement}; return ${row}; end`);
      this.schema.push(
        `create ${kind} ${name} ${timing} ${command} on ${table} ${deferral} for each row execute function ${name}();`,
      );
    };
    this.choose<unknown>({
      "before trigger": () => trigger("trigger", "before"),
      "after trigger": () => trigger("trigger", "after"),
      "deferred trigger": () => trigger("constraint trigger", "after", "deferrable initially deferred"),
      rule: () => this.schema.push(`create rule ${name} as on ${command} to ${table} do also ${statement};`),
    });
  }

  write(sql: string, actor: AppUser = "mallory"): void {
    this.writes.push({ actor, sql });
  }

  read(sql: string, actor: AppUser = "mallory"): void {
    this.reads.push({ actor, sql });
  }
}
