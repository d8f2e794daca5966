asyncapi: 3.0.0
info:
  title: Weir
  version: 0.1.0
  description: >-
    The MQTT topics of a gateway, as the gateway sees them: it receives inputs and sends outputs.
    The topics of sources and routes are a site's own, and are not described here.
    A parameter with `x-many-levels` is one level of a topic or several.
  license:
    name: MIT OR Apache-2.0
defaultContentType: application/json

servers:
  embedded:
    host: localhost:1883
    protocol: mqtt
    description: The embedded broker, or one of your own. MQTT 3.1.1 or 5.

channels:
  in:
    address: weir/{gateway}/in/{path}
    description: Events, in JSON or as the same values in CBOR. At most 1 MiB a message.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      path: { description: Any levels. The topic is the source of an event that names none., x-many-levels: true }
    messages:
      event:
        payload: { $ref: "#/components/schemas/input" }
      events:
        payload: { type: array, items: { $ref: "#/components/schemas/input" } }
  from:
    address: weir/{gateway}/from/{child}
    description: What a gateway below sends to the one above, in order.
    parameters:
      gateway: { description: The name of the gateway above. }
      child: { description: The name of the gateway below. }
    messages:
      output:
        payload: { $ref: "#/components/schemas/output" }
      watermark:
        summary: The child has sent every output before this time.
        payload:
          type: object
          required: [type, time, source]
          additionalProperties: false
          properties:
            type: { const: weir.watermark }
            time: { $ref: "#/components/schemas/time" }
            source: { type: string, pattern: ^weir/ }
  events:
    address: weir/{gateway}/events/{type}
    description: What rules emit.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      type: { description: The event's type. }
    messages:
      event:
        payload: { $ref: "#/components/schemas/output" }
  alerts:
    address: weir/{gateway}/alerts/{rule}
    description: Each change of an alert.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      rule: { $ref: "#/components/parameters/rule" }
    messages:
      raised: { $ref: "#/components/messages/raised" }
      acked:
        payload:
          allOf: [$ref: "#/components/schemas/alert", properties: { type: { const: alert.acked } }]
      escalated:
        payload:
          allOf: [$ref: "#/components/schemas/alert", properties: { type: { const: alert.escalated } }]
      cleared:
        payload:
          allOf: [$ref: "#/components/schemas/alert", properties: { type: { const: alert.cleared } }]
  active:
    address: weir/{gateway}/active/{rule}
    description: The active alert of a rule that has no key, with the data of its latest change.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      rule: { $ref: "#/components/parameters/rule" }
    messages:
      raised: { $ref: "#/components/messages/raised" }
      removal: { $ref: "#/components/messages/removal" }
  activeByKey:
    address: weir/{gateway}/active/{rule}/{key}
    description: The active alert of a key, with the data of its latest change.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      rule: { $ref: "#/components/parameters/rule" }
      key: { $ref: "#/components/parameters/key" }
    messages:
      raised: { $ref: "#/components/messages/raised" }
      removal: { $ref: "#/components/messages/removal" }
  summary:
    address: weir/{gateway}/summary/{rule}
    description: All active alerts of a rule as one state, while discovery for Home Assistant is on.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      rule: { description: "The rule's name, or `weir.gateway` for all the gateway's own alerts." }
    messages:
      summary:
        payload: { $ref: "#/components/schemas/summary" }
      removal: { $ref: "#/components/messages/removal" }
  context:
    address: weir/{gateway}/context/{name}
    description: The latest value of a context that has no key.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      name: { description: The context's name. }
    messages:
      value: { $ref: "#/components/messages/value" }
  contextByKey:
    address: weir/{gateway}/context/{name}/{key}
    description: The latest value of a context for a key. It is removed when the gateway forgets it.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      name: { description: The context's name. }
      key: { $ref: "#/components/parameters/key" }
    messages:
      value: { $ref: "#/components/messages/value" }
      removal: { $ref: "#/components/messages/removal" }
  config:
    address: weir/{gateway}/config/{item}
    description: A change of the configuration, if `[gateway] control` is `all`. It may be retained. The answer comes on `applied`.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      item: { $ref: "#/components/parameters/item" }
    messages:
      table:
        summary: The item's table as weir.schema.json describes it, in JSON, TOML or CBOR. At most 1 MiB.
        payload: { type: object }
      removal: { $ref: "#/components/messages/removal" }
  plugin:
    address: weir/{gateway}/config/plugins/{name}
    description: A plugin to add or replace, if `[gateway] control` is `all`.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      name: { description: The plugin's name. }
    messages:
      component:
        summary: At most 64 MiB.
        contentType: application/wasm
        payload: { type: string, format: binary, minLength: 1 }
      removal: { $ref: "#/components/messages/removal" }
  ack:
    address: weir/{gateway}/command/ack
    description: Acknowledges an alert, which stops its escalation and opens its latch.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
    messages:
      command: { $ref: "#/components/messages/handling" }
  clear:
    address: weir/{gateway}/command/clear
    description: Clears an active alert.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
    messages:
      command: { $ref: "#/components/messages/handling" }
  silence:
    address: weir/{gateway}/command/silence
    description: Suppresses the alerts that meet all of `rule`, `zone` and `subject`.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
    messages:
      command:
        payload:
          type: object
          required: [for]
          anyOf: [required: [rule], required: [zone], required: [subject]]
          additionalProperties: false
          properties:
            rule: { type: string }
            zone: { type: string, description: The zones inside it count too. }
            subject: { type: string }
            for: { type: string, description: "A duration such as `1h`, of at most `366d`. `0s` ends a silence." }
            by: { $ref: "#/components/schemas/signed" }
            note: { $ref: "#/components/schemas/signed" }
  rollback:
    address: weir/{gateway}/command/rollback
    description: Makes a new revision equal to an earlier one, if `[gateway] control` is `all`.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
    messages:
      command:
        payload:
          type: object
          additionalProperties: false
          properties:
            revision: { type: integer, description: "Without it, one step back." }
  applied:
    address: weir/{gateway}/applied/{item}
    description: The answer to the latest change of an item. It also goes to an MQTT 5 response topic.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      item: { $ref: "#/components/parameters/item" }
    messages:
      answer: { $ref: "#/components/messages/answer" }
  appliedCommand:
    address: weir/{gateway}/applied/command/{verb}
    description: The answer to a command. It also goes to an MQTT 5 response topic.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
      verb: { description: The last level of the command's topic., examples: [ack, clear, silence, rollback] }
    messages:
      answer: { $ref: "#/components/messages/answer" }
  tick:
    address: weir/{gateway}/tick
    description: The gateway's marker to itself, twice a second, on an external broker.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
    messages:
      marker:
        payload:
          type: object
          required: [run, sent]
          additionalProperties: false
          properties:
            run: { type: integer, description: A random number for each start. }
            sent: { type: integer, description: "The uptime, in microseconds." }
  late:
    address: weir/{gateway}/late
    description: Each event that came after the watermark had passed it. At most 100 a second.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
    messages:
      event:
        payload:
          type: object
          allOf: [$ref: "#/components/schemas/event"]
          required: [received]
          propertyNames:
            enum: [id, type, time, source, subject, zone, position, late, uncertain, data, causes, causes_omitted, received, left_out]
          properties:
            received: { $ref: "#/components/schemas/time" }
            left_out: { $ref: "#/components/schemas/leftOut" }
  rejected:
    address: weir/{gateway}/rejected
    description: Each message or event that cannot be read. At most 100 a second.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
    messages:
      rejection:
        payload:
          type: object
          required: [topic, reason, excerpt]
          additionalProperties: false
          properties:
            topic: { type: string }
            reason: { type: string }
            excerpt: { type: string }
            left_out: { $ref: "#/components/schemas/leftOut" }
  status:
    address: weir/{gateway}/status
    description: How the gateway is, every 5 s.
    parameters:
      gateway: { $ref: "#/components/parameters/gateway" }
    messages:
      status:
        payload: { $ref: "#/components/schemas/status" }
      will:
        summary: What an external broker says for a gateway that it has lost.
        payload:
          type: object
          required: [state, version]
          additionalProperties: false
          properties:
            state: { const: offline }
            version: { type: string }

operations:
  takeEvents:
    action: receive
    channel: { $ref: "#/channels/in" }
    traits: [$ref: "#/components/operationTraits/subscribed"]
  takeFromChild:
    action: receive
    channel: { $ref: "#/channels/from" }
    traits: [$ref: "#/components/operationTraits/subscribed"]
  configure:
    action: receive
    channel: { $ref: "#/channels/config" }
    traits: [$ref: "#/components/operationTraits/subscribed"]
  takePlugin:
    action: receive
    channel: { $ref: "#/channels/plugin" }
    traits: [$ref: "#/components/operationTraits/subscribed"]
  ack:
    action: receive
    channel: { $ref: "#/channels/ack" }
    traits: [$ref: "#/components/operationTraits/subscribed"]
  clear:
    action: receive
    channel: { $ref: "#/channels/clear" }
    traits: [$ref: "#/components/operationTraits/subscribed"]
  silence:
    action: receive
    channel: { $ref: "#/channels/silence" }
    traits: [$ref: "#/components/operationTraits/subscribed"]
  rollback:
    action: receive
    channel: { $ref: "#/channels/rollback" }
    traits: [$ref: "#/components/operationTraits/subscribed"]
  takeMarker:
    action: receive
    channel: { $ref: "#/channels/tick" }
    traits: [$ref: "#/components/operationTraits/subscribed"]
  forward:
    action: send
    channel: { $ref: "#/channels/from" }
    traits: [$ref: "#/components/operationTraits/passing"]
  emit:
    action: send
    channel: { $ref: "#/channels/events" }
    traits: [$ref: "#/components/operationTraits/passing"]
  announceAlert:
    action: send
    channel: { $ref: "#/channels/alerts" }
    traits: [$ref: "#/components/operationTraits/passing"]
  showActive:
    action: send
    channel: { $ref: "#/channels/active" }
    traits: [$ref: "#/components/operationTraits/retained"]
  showActiveByKey:
    action: send
    channel: { $ref: "#/channels/activeByKey" }
    traits: [$ref: "#/components/operationTraits/retained"]
  summarize:
    action: send
    channel: { $ref: "#/channels/summary" }
    traits: [$ref: "#/components/operationTraits/retained"]
  showContext:
    action: send
    channel: { $ref: "#/channels/context" }
    traits: [$ref: "#/components/operationTraits/retained"]
  showContextByKey:
    action: send
    channel: { $ref: "#/channels/contextByKey" }
    traits: [$ref: "#/components/operationTraits/retained"]
  answerChange:
    action: send
    channel: { $ref: "#/channels/applied" }
    traits: [$ref: "#/components/operationTraits/retained"]
  answerCommand:
    action: send
    channel: { $ref: "#/channels/appliedCommand" }
    traits: [$ref: "#/components/operationTraits/passing"]
  sendMarker:
    action: send
    channel: { $ref: "#/channels/tick" }
    traits: [$ref: "#/components/operationTraits/passing"]
  reportLate:
    action: send
    channel: { $ref: "#/channels/late" }
    traits: [$ref: "#/components/operationTraits/passing"]
  reportRejected:
    action: send
    channel: { $ref: "#/channels/rejected" }
    traits: [$ref: "#/components/operationTraits/passing"]
  reportStatus:
    action: send
    channel: { $ref: "#/channels/status" }
    traits: [$ref: "#/components/operationTraits/retained"]

components:
  operationTraits:
    passing:
      bindings:
        mqtt: { qos: 1, retain: false, bindingVersion: 0.2.0 }
    retained:
      bindings:
        mqtt: { qos: 1, retain: true, bindingVersion: 0.2.0 }
    subscribed:
      bindings:
        mqtt: { qos: 1, bindingVersion: 0.2.0 }

  parameters:
    gateway:
      description: The gateway's name.
      default: main
    rule:
      description: The rule's name. Those of the gateway's own alerts start with `weir.`.
    key:
      description: >-
        One level for each part of the key, in which `/ + # % $` and control characters are `%XX`.
        A key of more than 512 bytes or 16 parts becomes its first 32 characters and a hash.
      x-many-levels: true
    item:
      description: A section and a name, or one of the sections `stability` and `site`.
      examples: [rules/smoke, zones/lab, stability]
      x-many-levels: true

  messages:
    raised:
      payload:
        allOf: [$ref: "#/components/schemas/alert", properties: { type: { const: alert.raised } }]
    value:
      payload:
        allOf:
          - $ref: "#/components/schemas/output"
          - properties:
              type: { type: string, pattern: '^context\.' }
              data:
                type: object
                required: [value]
                additionalProperties: false
                properties:
                  key: { description: Which of the context's values it is. }
                  value: { description: "Any value, or null." }
                  previous: { description: The value before. }
    removal:
      summary: An empty payload, which removes what the topic stood for.
      contentType: application/octet-stream
      payload: { type: string, maxLength: 0 }
    handling:
      payload:
        type: object
        required: [alert]
        additionalProperties: false
        properties:
          alert: { type: string, description: "The alert's id, or a start of it that no other has." }
          by: { $ref: "#/components/schemas/signed" }
          note: { $ref: "#/components/schemas/signed" }
    answer:
      payload:
        type: object
        required: [ok]
        additionalProperties: false
        properties:
          ok: { type: boolean, description: Whether it was done. }
          revision: { type: integer, description: The one now in force. }
          restores: { type: integer, description: The one that a rollback went back to. }
          error: { type: string, description: The cause and its place. }
          waits_for: { type: string, description: The item that it lacks. It is tried again once that is set. }
          warnings: { type: array, items: { type: string }, description: "What is allowed, but may not be meant." }
          sha256: { type: string, pattern: "^[0-9a-f]{64}$", description: That of the payload which it answers. }

  schemas:
    time:
      type: string
      format: date-time
      pattern: '^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?Z$'
    count: { type: integer, minimum: 0 }
    severity: { type: string, enum: [info, warning, critical] }
    signed: { type: string, maxLength: 1000, description: It is kept with the alert. At most 1000 bytes. }
    leftOut: { type: integer, minimum: 1, description: How many were skipped before this one. }
    position:
      type: object
      description: "`x` and `y` in metres, or `lat` and `lon` in degrees."
      anyOf: [required: [x, y], required: [lat, lon]]
      properties:
        x: { type: number }
        y: { type: number }
        lat: { type: number }
        lon: { type: number }
        z: { type: number }
    input:
      type: object
      description: Other keys are folded into `data`. A CloudEvent in structured form is a valid input.
      required: [type]
      properties:
        type: { type: string, description: "A dotted name, not under `context.`, `alert.` or `weir.`." }
        time: { type: [string, number, "null"], description: "RFC 3339 or an epoch number. Default: its arrival." }
        source: { type: [string, number, "null"], description: "The device. Default: the topic." }
        subject: { type: [string, number, "null"], description: "The person, tag or asset." }
        zone: { type: [string, number, "null"], description: "Default: the zone at `position`, or the device's." }
        position: { anyOf: [$ref: "#/components/schemas/position", type: "null"] }
        id: { type: [string, number, "null"], description: The same source and id again is a duplicate. }
        causes: { type: array, items: { type: string } }
        data: { description: An object. Anything else becomes its `value`. }
    event:
      type: object
      required: [id, type, time, source, data, causes]
      properties:
        id: { type: string }
        type: { type: string }
        time: { $ref: "#/components/schemas/time" }
        source: { type: string }
        subject: { type: string }
        zone: { type: string }
        position: { $ref: "#/components/schemas/position" }
        late: { const: true, description: "It is late, or a late event caused it." }
        uncertain: { const: true, description: It rests on an order or a silence that is not sure. }
        data: { type: object }
        causes: { type: array, items: { type: string }, description: Ids in stream order. }
        causes_omitted: { type: integer, minimum: 1, description: "Of more than 64 causes, those between the first and last 32." }
    output:
      type: object
      description: Its id is a hash of its content, so one that comes twice can be recognised.
      allOf: [$ref: "#/components/schemas/event"]
      required: [rule, gateway]
      propertyNames:
        enum: [id, type, time, source, subject, zone, position, late, uncertain, data, causes, causes_omitted, rule, gateway]
      properties:
        rule: { type: string }
        gateway: { type: string }
    alert:
      allOf:
        - $ref: "#/components/schemas/output"
        - properties:
            data:
              type: object
              description: The data of the first report stands beside these.
              required: [alert, message, severity, count]
              properties:
                alert: { type: string, description: "The alert's id, which is that of its `alert.raised`." }
                message: { type: string }
                severity: { $ref: "#/components/schemas/severity" }
                count: { type: integer, minimum: 1, description: The reports so far. }
                acked: { const: true }
                by: { type: string, description: Who acknowledged or cleared it. }
                note: { type: string }
    summary:
      type: object
      required: [state, count, severity, alerts]
      additionalProperties: false
      properties:
        state: { type: string, enum: ["ON", "OFF"] }
        count: { $ref: "#/components/schemas/count" }
        severity: { anyOf: [$ref: "#/components/schemas/severity", type: "null"], description: The gravest. }
        alerts:
          type: array
          description: The gravest first, and then the newest.
          maxItems: 10
          items:
            type: object
            required: [id, severity, message, zone, subject, raised, acked]
            additionalProperties: false
            properties:
              id: { type: string }
              severity: { $ref: "#/components/schemas/severity" }
              message: { type: string }
              zone: { type: [string, "null"] }
              subject: { type: [string, "null"] }
              raised: { $ref: "#/components/schemas/time" }
              acked: { anyOf: [$ref: "#/components/schemas/time", type: "null"] }
    status:
      type: object
      required: [state, version, revision, watermark, counts]
      additionalProperties: false
      properties:
        state: { type: string, enum: [online, catching_up, offline] }
        version: { type: string }
        revision: { type: integer, description: That of the configuration in force. }
        watermark: { $ref: "#/components/schemas/time" }
        refused: { type: array, items: { type: string }, description: The subscriptions that the broker denied. }
        counts:
          type: object
          required: [received, dropped, events, late, rejected, duplicates]
          additionalProperties: false
          properties:
            received: { $ref: "#/components/schemas/count" }
            dropped: { $ref: "#/components/schemas/count" }
            events: { $ref: "#/components/schemas/count" }
            late: { $ref: "#/components/schemas/count" }
            rejected: { $ref: "#/components/schemas/count" }
            duplicates: { $ref: "#/components/schemas/count" }
        routes:
          type: object
          description: What has become of each route's messages since the start.
          additionalProperties:
            type: object
            required: [delivered, expired, failed, dropped]
            additionalProperties: false
            properties:
              delivered: { $ref: "#/components/schemas/count" }
              expired: { $ref: "#/components/schemas/count" }
              failed: { $ref: "#/components/schemas/count" }
              dropped: { $ref: "#/components/schemas/count" }
