import { decoder, Rejection } from "./weir/index.js";

export default decoder({
  version: "0.1.0",
  summary: "Reads two bytes as a big-endian number of hundredths",
  settings: {
    type: { type: "text", default: "temperature", help: "the type of the events" },
  },

  decode(message, cx) {
    const { length } = message.payload;
    // A rejected message is counted and logged, and the next one is not affected.
    if (length !== 2) throw new Rejection(`it has ${length} bytes, not 2`);

    // Return one event or a list. The source fills in what they lack, such as the time.
    return {
      type: cx.settings.type,
      source: message.topic.split("/").at(-1),
      data: { value: message.view.getInt16(0) / 100 },
    };
  },
});
