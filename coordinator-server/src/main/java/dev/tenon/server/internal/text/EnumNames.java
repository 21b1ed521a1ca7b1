package dev.tenon.server.internal.text;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Enum constants as operators read and type them: {@code ROLLED_BACK} is {@code rolled-back}. */
public final class EnumNames {
    private EnumNames() {}

    public static String of(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** Takes any letter case, and underscores or spaces for dashes. */
    public static <E extends Enum<E>> E parse(Class<E> type, String what, String text) {
        String wanted = text.strip().toLowerCase(Locale.ROOT).replaceAll("[_ ]", "-");
        List<E> constants = List.of(type.getEnumConstants());
        return constants.stream()
                .filter(constant -> of(constant).equals(wanted))
                .findFirst()
                .orElseThrow(() ->
                        new IllegalArgumentException("There is no " + what + " '" + text.strip() + "'. Choose from "
                                + constants.stream().map(EnumNames::of).collect(Collectors.joining(", ")) + "."));
    }

    /** Text for a terminal or a log: nothing in it can start a line, move the cursor or reorder what follows. */
    public static String printable(String text) {
        StringBuilder shown = new StringBuilder();
        text.codePoints().forEach(c -> {
            boolean reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
            if (c == '\n') {
                shown.append("\\n");
            } else if (Character.isISOControl(c) || reorders) {
                shown.append(String.format("\\u%04x", c));
            } else {
                shown.appendCodePoint(c);
            }
        });
        return shown.toString();
    }
}
