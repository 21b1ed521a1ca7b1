package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.sql.SettingWords;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.Syntax.Feature;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** How MySQL and MariaDB read SQL. */
public final class MySqlSyntax {
    public static final SettingWords SETTING_WORDS = new SettingWords(
            List.of("sql_mode", "USE", "foreign_key_checks", "ISOLATION", "transaction_isolation", "tx_isolation"),
            List.of(),
            Set.of());

    /** The rules by which the catalogue prints expressions. */
    static final Syntax DEFAULT = of("");

    private MySqlSyntax() {}

    static Syntax of(String sqlMode) {
        Set<Feature> features = EnumSet.of(
                Feature.BACKTICKS,
                Feature.HASH_COMMENTS,
                Feature.EXECUTABLE_COMMENTS,
                Feature.DASHES_NEED_SPACE,
                Feature.ONLY_LINE_FEEDS,
                Feature.DIGIT_FIRST_NAMES,
                Feature.MULTI_TABLE_WRITES,
                Feature.PIPES_AS_OR,
                Feature.DROP_TEMPORARY,
                Feature.VARIABLES);
        if (!sqlMode.contains("NO_BACKSLASH_ESCAPES")) {
            features.add(Feature.BACKSLASH_ESCAPES);
        }
        if (!sqlMode.contains("ANSI_QUOTES")) {
            features.add(Feature.DOUBLE_QUOTED_STRINGS);
        }
        return new Syntax(features, SETTING_WORDS);
    }
}
