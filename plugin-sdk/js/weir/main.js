// The component's entry: exports the author's plugin in the form that the WIT asks for.

import * as host from "weir:plugin/host@1.0.0";
// This comes before the plugin, whose top level may use what it sets up.
import { openConsole } from "./globals.js";
import plugin from "../plugin.js";
import { exportsOf } from "./exports.js";

export const { about, pattern, filter, decoder } = exportsOf(plugin, host, openConsole);
