package dev.tenon.jdbc.internal.postgres;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The session settings that change how values are printed. Some of them lose digits, so an image is printed under fixed
 * ones. The driver itself insists on ISO dates and UTF-8.
 */
enum OutputSettings {
    TIME_ZONE("TimeZone", "UTC", "timestamptz"),
    INTERVALS("IntervalStyle", "postgres", "interval"),
    FLOATS("extra_float_digits", "3", "float4|float8|point|line|lseg|box|path|polygon|circle|cube"),
    BYTES("bytea_output", "hex", "bytea"),
    MONEY("lc_monetary", "C", "money"),
    NAMES("search_path", "pg_catalog", "reg[a-z]+");

    private final String parameter;
    private final String fixed;
    private final Pattern types;

    OutputSettings(String parameter, String fixed, String types) {
        this.parameter = parameter;
        this.fixed = fixed;
        this.types = Pattern.compile(types);
    }

    /** Those that bear on these types. */
    static Set<OutputSettings> of(Set<String> typeNames) {
        Set<OutputSettings> settings = EnumSet.allOf(OutputSettings.class);
        settings.removeIf(setting -> typeNames.stream().noneMatch(setting.types.asMatchPredicate()));
        return settings;
    }

    /** Those that an expression from {@link #print} fixes. */
    static Set<OutputSettings> fixedBy(String printing) {
        Set<OutputSettings> settings = EnumSet.allOf(OutputSettings.class);
        settings.removeIf(setting -> !printing.contains(setting.set("'" + setting.fixed + "'")));
        return settings;
    }

    /**
     * An expression for the text of a row of these fields. It computes them under the session's own settings, and puts
     * those back once it has printed them.
     */
    static String print(String fields, Set<OutputSettings> settings) {
        if (settings.isEmpty()) {
            return "ROW(" + fields + ")::text";
        }
        List<String> steps = new ArrayList<>(List.of("tenon_value::text"));
        StringBuilder saved = new StringBuilder();
        for (OutputSettings setting : settings) {
            String usual = "tenon_usual_" + setting.parameter;
            saved.append(", current_setting('" + setting.parameter + "') AS " + usual);
            steps.add(0, setting.set("'" + setting.fixed + "'"));
            steps.add(setting.set(usual));
        }
        // OFFSET keeps the planner from merging the two levels, and so from changing the order of these steps.
        return "(SELECT (ARRAY[%s])[%s] FROM (SELECT ROW(%s) AS tenon_value%s OFFSET 0) tenon_fields)"
                .formatted(String.join(", ", steps), settings.size() + 1, fields, saved);
    }

    private String set(String value) {
        return "set_config('" + parameter + "', " + value + ", true)";
    }
}
