package dev.tenon.bench;

import dev.tenon.testkit.Engine;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** A kind of load on one database product, written as {@code hot} or {@code hot:mysql}. */
record Workload(Kind kind, @Nullable Engine engine) {
    enum Kind {
        TRANSFER,
        SERVICES,
        WIDE,
        BOTH_WAYS,
        HOT,
        HOT_BOTH_WAYS,
        HOT_EXPLICIT,
        TUNED_DRIVER,
        MANUAL_COMMIT,
        ORM,
        MESSAGE,
        PASSTHROUGH,
        COORDINATOR,
        CLUSTER,
        CROWD,
        FOOTPRINT
    }

    static Workload parse(String text) {
        String[] parts = text.split(":", 2);
        return new Workload(named(parts[0], List.of(Kind.values())), parts.length == 1 ? null : engine(parts[1]));
    }

    static Engine engine(String name) {
        return named(name, List.of(Engine.MARIADB, Engine.MYSQL, Engine.POSTGRESQL));
    }

    private static <E extends Enum<E>> E named(String name, List<E> choices) {
        return choices.stream()
                .filter(choice -> word(choice).equalsIgnoreCase(name))
                .findFirst()
                .orElseThrow(() -> new CommandLine.TypeConversionException("'" + name + "' is none of "
                        + choices.stream().map(Workload::word).toList()));
    }

    private static String word(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    @Override
    public String toString() {
        return word(kind) + (engine == null ? "" : ":" + word(engine));
    }
}
