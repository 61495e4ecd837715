import type { Lesson } from "../../lib/teach/learn/types";
import { CLAIMS } from "./claims";
import { ESCALATION } from "./escalation";
import { FUNCTIONS } from "./functions";
import { GRANTS } from "./grants";
import { MEMBERSHIPS } from "./memberships";
import { NULL } from "./null";
import { OR_POLICIES } from "./or-policies";
import { RECURSION } from "./recursion";
import { RESTRICTIVE } from "./restrictive";
import { RLS_OFF } from "./rls-off";
import { STORAGE } from "./storage";
import { USING } from "./using";
import { VIEWS } from "./views";
import { WITH_CHECK } from "./with-check";

/** The course, in order. */
export const LESSONS: readonly Lesson[] = [
  RLS_OFF,
  GRANTS,
  NULL,
  USING,
  WITH_CHECK,
  OR_POLICIES,
  RESTRICTIVE,
  MEMBERSHIPS,
  RECURSION,
  CLAIMS,
  VIEWS,
  FUNCTIONS,
  STORAGE,
  ESCALATION,
];
