package dev.tenon.server.cli;

import dev.tenon.proto.internal.Address;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.server.internal.config.DurationParser;
import dev.tenon.server.internal.core.ServerLimits;
import java.time.Duration;
import java.util.Locale;
import java.util.function.Function;
import picocli.CommandLine;

/** Reads the values of flags as people type them. */
final class FlagConverters {
    private FlagConverters() {}

    static CommandLine addTo(CommandLine command) {
        return command.registerConverter(Address.class, converter(Address::parse))
                .registerConverter(Duration.class, converter(DurationParser::parse))
                .registerConverter(RawXid.class, converter(RawXid::parse))
                .registerConverter(ServerLimits.Limit.class, converter(ServerLimits.Limit::parse))
                .registerConverter(Integer.class, converter(FlagConverters::parseCount))
                .registerConverter(boolean.class, converter(FlagConverters::parseBoolean));
    }

    private static <T> CommandLine.ITypeConverter<T> converter(Function<String, T> parser) {
        return text -> {
            try {
                return parser.apply(text);
            } catch (IllegalArgumentException e) {
                throw new CommandLine.TypeConversionException(e.getMessage());
            }
        };
    }

    private static Integer parseCount(String text) {
        String digits = text.strip().replace("_", "");
        if (!digits.matches("\\d{1,9}")) {
            throw new IllegalArgumentException("'" + text.strip() + "' is not a whole number of up to nine digits.");
        }
        return Integer.valueOf(digits);
    }

    private static Boolean parseBoolean(String text) {
        return switch (text.strip().toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on", "1" -> true;
            case "false", "no", "off", "0" -> false;
            default -> throw new IllegalArgumentException("'" + text.strip() + "' is neither true nor false.");
        };
    }
}
