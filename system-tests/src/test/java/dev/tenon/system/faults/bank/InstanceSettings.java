package dev.tenon.system.faults.bank;

import java.nio.file.Path;
import java.util.List;

/** What one instance is started with. */
public record InstanceSettings(
        long seed,
        int instance,
        Path journal,
        int port,
        String otherInstance,
        String coordinators,
        String nameServer,
        String kafka,
        String rabbitMq,
        List<String> databaseUrls) {
    public static final int INSTANCES = 2;
    /** Also the name of RabbitMQ's exchange and queue. */
    public static final String TOPIC = "transfers";

    public static final String HALF_MESSAGE_TOPIC = "transfers-by-half";

    public String[] toArguments() {
        return new String[] {
            Long.toString(seed),
            Integer.toString(instance),
            journal.toString(),
            Integer.toString(port),
            otherInstance,
            coordinators,
            nameServer,
            kafka,
            rabbitMq,
            String.join(" ", databaseUrls)
        };
    }

    static InstanceSettings parse(String[] arguments) {
        return new InstanceSettings(
                Long.parseLong(arguments[0]),
                Integer.parseInt(arguments[1]),
                Path.of(arguments[2]),
                Integer.parseInt(arguments[3]),
                arguments[4],
                arguments[5],
                arguments[6],
                arguments[7],
                arguments[8],
                List.of(arguments[9].split(" ", -1)));
    }
}
