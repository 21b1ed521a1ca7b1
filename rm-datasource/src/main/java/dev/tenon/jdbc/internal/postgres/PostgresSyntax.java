package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.Syntax.Feature;
import java.util.EnumSet;
import java.util.Set;

/** PostgreSQL's lexical rules, for both the undo log and XA mode. */
final class PostgresSyntax {
    private PostgresSyntax() {}

    static Syntax of(boolean standardStrings) {
        Set<Feature> features = EnumSet.of(
                Feature.NESTED_COMMENTS,
                Feature.DOLLAR_QUOTES,
                Feature.ESCAPE_STRINGS,
                Feature.QUESTION_OPERATORS,
                Feature.FOLDS_DOWN);
        if (!standardStrings) {
            features.add(Feature.BACKSLASH_ESCAPES);
        }
        return new Syntax(features);
    }
}
