package dev.tenon.jdbc.internal.h2;

import dev.tenon.jdbccommon.internal.sql.Sql;
import java.text.Normalizer;
import java.util.Locale;

/** Expressions that give one text for all the values of a type that H2 holds equal. */
final class H2LockForms {
    private static final char FIRST_ACCENTED = 0xc0;
    private static final char LAST_ACCENTED = 0x24f;

    private H2LockForms() {}

    /**
     * The template for a column; empty if its image serves.
     *
     * @param collated whether the database compares strings by a collation
     */
    static String of(String dataType, int scale, boolean collated) {
        return switch (dataType.toUpperCase(Locale.ROOT)) {
            case "NUMERIC" -> scale == 0 ? "" : "REGEXP_REPLACE(CAST(" + Sql.HOLE + " AS VARCHAR), '\\.?0*$', '')";
            case "CHARACTER" -> collated ? letters() : "RTRIM(" + Sql.HOLE + ")";
            case "CHARACTER VARYING" -> collated ? letters() : "";
            case "VARCHAR_IGNORECASE" -> collated ? letters() : "LOWER(UPPER(" + Sql.HOLE + "))";
            case "TIME WITH TIME ZONE", "TIMESTAMP WITH TIME ZONE" ->
                "CAST(" + Sql.HOLE + " AT TIME ZONE 'UTC' AS VARCHAR)";
            default -> "";
        };
    }

    /** H2 has no function for a collation's sort key. This drops what the weakest collations ignore. */
    private static String letters() {
        StringBuilder accented = new StringBuilder();
        StringBuilder plain = new StringBuilder();
        for (char letter = FIRST_ACCENTED; letter <= LAST_ACCENTED; letter++) {
            char base = Normalizer.normalize(String.valueOf(letter), Normalizer.Form.NFD)
                    .charAt(0);
            if (base != letter) {
                accented.append(letter);
                plain.append(base);
            }
        }
        return "REGEXP_REPLACE(TRANSLATE(UPPER(%s), '%s', '%s'), '[\\p{M}\\p{Z}\\p{C}\\p{Pd}]', '')"
                .formatted(Sql.HOLE, accented, plain);
    }
}
