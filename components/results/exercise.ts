import { createContext } from "react";

/** In an exercise the intent is fixed and the mending is the user's, so results offer no answers, fixes or sharing. */
export const IsExercise = createContext(false);

/** The text that a lesson's break-in must find. Explanations show the rows that a policy hid, and must not show this. */
export const LessonSecret = createContext<string | null>(null);
