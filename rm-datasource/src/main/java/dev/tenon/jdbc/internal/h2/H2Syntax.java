package dev.tenon.jdbc.internal.h2;

import dev.tenon.jdbc.internal.sql.SettingWords;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.Syntax.Feature;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** How H2 reads SQL. */
public final class H2Syntax {
    public static final SettingWords SETTING_WORDS = new SettingWords(
            List.of("SCHEMA", "SEARCH_PATH", "USE", "ISOLATION"),
            List.of(),
            // The empty word stands for a variable.
            Set.of("LOCK_TIMEOUT", "QUERY_TIMEOUT", "SCHEMA", "SCHEMA_SEARCH_PATH", "SEARCH_PATH", "TIME", ""));

    private H2Syntax() {}

    static Syntax of(DatabaseMetaData server) throws SQLException {
        Set<Feature> features = EnumSet.of(
                Feature.BACKTICKS,
                Feature.SLASH_COMMENTS,
                Feature.NESTED_COMMENTS,
                Feature.UNICODE_SPACES,
                Feature.DOLLAR_QUOTES,
                Feature.VARIABLES,
                Feature.LOCKS_LIST_COLUMNS,
                Feature.TABLES_HIDE_EXPRESSIONS,
                Feature.COMMITTING_SETTINGS);
        if (server.storesUpperCaseIdentifiers()) {
            features.add(Feature.FOLDS_UP);
        } else if (server.storesLowerCaseIdentifiers()) {
            features.add(Feature.FOLDS_DOWN);
        }
        return new Syntax(features, SETTING_WORDS);
    }
}
