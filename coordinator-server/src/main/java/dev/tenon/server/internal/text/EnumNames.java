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
}
