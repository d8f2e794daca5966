// What a plugin has beyond the language itself.

declare module "weir:plugin/host@1.0.0" {
  const host: import("./wit.js").Host;
  export = host;
}

/** Writes to the gateway's log. */
declare const console: Omit<import("./console.js").Console, "open">;

declare function atob(base64: string): string;
declare function btoa(latin1: string): string;
