// The types of wit/plugin.wit that the helper reads, as the bindings give them.

export type Level = "debug" | "info" | "warn" | "error";
export type Section = "zones" | "devices" | "subjects";
export type Place = { tag: "input"; val: number } | { tag: "deadline"; val: bigint };
export type NamedValues = [string, Uint8Array][];

export interface Host {
  log(level: Level, message: string): void;
  names(section: Section): string[];
  attribute(section: Section, name: string, attribute: string): Uint8Array;
  distanceToZone(position: Uint8Array, zone: string): number | null;
  utcOffset(at: bigint): bigint;
  context(name: string, key: Uint8Array, at: Place): Uint8Array;
}

export interface Setup {
  name: string;
  settings: string;
  limits: { keys: number };
  aggregates: string[];
  saved: Uint8Array[] | null;
}

export interface Span {
  start: number;
  len: number;
}

export interface Input {
  kind: "event" | "start" | "context" | "site" | "gap";
  marks: { late: boolean; early: boolean };
  time: bigint;
  key: Span;
  values: Span;
  event: Span;
}

export interface Batch {
  inputs: Input[];
  bytes: Uint8Array;
  through: bigint;
}

export interface Message {
  received: bigint;
  retained: boolean;
  topic: Span;
  payload: Span;
}
