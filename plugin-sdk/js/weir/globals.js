// Gives the engine a `console`, which it lacks, and a `Math.random` that is saved with the state.

import { Console } from "./console.js";
import { Random } from "./random.js";

const console = new Console();
Object.assign(globalThis, { console });
Math.random = () => Random.current.next();

export const openConsole = console.open;
