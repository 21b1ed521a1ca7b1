package dev.tenon.server.cli;

import dev.tenon.proto.internal.Address;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.server.internal.config.Durations;
import dev.tenon.server.internal.core.Limits;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Function;
import picocli.CommandLine;

/** Reads the values of flags as people type them. */
final class Converters {
    private Converters() {}

    static CommandLine addTo(CommandLine command) {
        return command.registerConverter(Address.class, converter(Address::parse))
                .registerConverter(Duration.class, converter(Durations::parse))
                .registerConverter(RawXid.class, converter(RawXid::parse))
                .registerConverter(Limits.Limit.class, converter(Limits.Limit::parse))
                .registerConverter(Integer.class, converter(Converters::count))
                .registerConverter(boolean.class, converter(Converters::truth));
    }

    static <T> CommandLine.ITypeConverter<T> converter(Function<String, T> parser) {
        return text -> {
            try {
                return parser.apply(text);
            } catch (IllegalArgumentException e) {
                throw new CommandLine.TypeConversionException(e.getMessage());
            }
        };
    }

    private static Integer count(String text) {
        String digits = text.strip().replace("_", "");
        if (!digits.matches("\\d{1,9}")) {
            throw new IllegalArgumentException("'" + text.strip() + "' is not a whole number of up to nine digits.");
        }
        return Integer.valueOf(digits);
    }

    private static Boolean truth(String text) {
        return switch (text.strip().toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on", "1" -> true;
            case "false", "no", "off", "0" -> false;
            default -> throw new IllegalArgumentException("'" + text.strip() + "' is neither true nor false.");
        };
    }
}
