package dev.tenon.system.faults.bank;

import java.nio.file.Path;
import java.util.List;

/** What one instance is started with. */
public record Settings(
        long seed,
        int instance,
        Path journal,
        int port,
        String otherInstance,
        String coordinators,
        String nameServer,
        String kafka,
        List<String> databaseUrls) {
    public static final int INSTANCES = 2;
    public static final String TOPIC = "transfers";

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
            String.join(" ", databaseUrls)
        };
    }

    static Settings parse(String[] arguments) {
        return new Settings(
                Long.parseLong(arguments[0]),
                Integer.parseInt(arguments[1]),
                Path.of(arguments[2]),
                Integer.parseInt(arguments[3]),
                arguments[4],
                arguments[5],
                arguments[6],
                arguments[7],
                List.of(arguments[8].split(" ", -1)));
    }
}
