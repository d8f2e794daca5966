// What a plugin's author imports. The rest of this folder runs the plugin for the gateway.

export { decoder, Rejection } from "./decoder.js";
export { Event } from "./event.js";
export { filter } from "./filter.js";
export { pattern } from "./pattern.js";
export { SettingError } from "./settings.js";
export { DAY, Duration, HOUR, MILLISECOND, MINUTE, SECOND, Time } from "./time.js";
export { same, toNumber } from "./values.js";
