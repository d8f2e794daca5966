import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.cep.CEP;
import org.apache.flink.cep.functions.PatternProcessFunction;
import org.apache.flink.cep.pattern.Pattern;
import org.apache.flink.cep.pattern.conditions.SimpleCondition;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectReader;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;

/**
 * Finds an {@code a} and then a {@code b} of one source within ten seconds, in a file of JSON Lines,
 * and prints the time and source of each such {@code b}.
 */
public final class Pairs {
    /** One slot, state on the heap, no checkpoints, no Kryo, and nothing beyond loopback. */
    private static final Map<String, String> SETTINGS =
            Map.of(
                    "taskmanager.numberOfTaskSlots", "1",
                    "state.backend.type", "hashmap",
                    "pipeline.object-reuse", "true",
                    "pipeline.generic-types", "false",
                    "jobmanager.rpc.address", "127.0.0.1",
                    "jobmanager.bind-host", "127.0.0.1",
                    "taskmanager.host", "127.0.0.1",
                    "taskmanager.bind-host", "127.0.0.1",
                    "rest.address", "127.0.0.1",
                    "rest.bind-address", "127.0.0.1");

    private Pairs() {}

    public static void main(String[] args) throws Exception {
        StreamExecutionEnvironment env =
                StreamExecutionEnvironment.createLocalEnvironment(1, Configuration.fromMap(SETTINGS));

        FileSource<String> file =
                FileSource.forRecordStreamFormat(new TextLineInputFormat(), new Path(args[0])).build();
        DataStream<Event> events =
                env.fromSource(file, WatermarkStrategy.noWatermarks(), "events")
                        .map(new Parse())
                        .filter(event -> event.type.equals("a") || event.type.equals("b"))
                        .assignTimestampsAndWatermarks(
                                WatermarkStrategy.<Event>forBoundedOutOfOrderness(Duration.ofSeconds(1))
                                        .withTimestampAssigner((event, previous) -> event.time));

        Pattern<Event, Event> pair =
                Pattern.<Event>begin("a")
                        .where(SimpleCondition.of(event -> event.type.equals("a")))
                        .followedBy("b")
                        .where(SimpleCondition.of(event -> event.type.equals("b")))
                        .within(Duration.ofSeconds(10));

        CEP.pattern(events.keyBy(event -> event.source), pair).process(new Describe()).print();
        env.execute("pairs");
    }

    /** A POJO, which Flink serializes without Kryo. */
    public static final class Event {
        public String type;
        public long time;
        public String source;
        public double value;
    }

    private static final class Parse extends RichMapFunction<String, Event> {
        private static final long serialVersionUID = 1L;

        private transient ObjectReader reader;

        @Override
        public void open(OpenContext context) {
            reader = new ObjectMapper().readerFor(Event.class);
        }

        @Override
        public Event map(String line) throws Exception {
            return reader.readValue(line);
        }
    }

    private static final class Describe extends PatternProcessFunction<Event, String> {
        private static final long serialVersionUID = 1L;

        @Override
        public void processMatch(Map<String, List<Event>> match, Context context, Collector<String> out) {
            Event last = match.get("b").get(0);
            out.collect(last.time + " " + last.source);
        }
    }
}
