package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.sql.Lexer;
import dev.tenon.jdbc.internal.sql.SettingWords;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.Syntax.Feature;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.UnreadableSqlException;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** PostgreSQL's lexical rules, for both the undo log and XA mode. */
public final class PostgresSyntax {
    public static final SettingWords SETTING_WORDS =
            new SettingWords(List.of("search_path", "SCHEMA"), List.of("set_config"), Set.of());

    private PostgresSyntax() {}

    static Syntax of(boolean standardStrings) {
        Set<Feature> features = EnumSet.of(
                Feature.NESTED_COMMENTS,
                Feature.DOLLAR_QUOTES,
                Feature.ESCAPE_STRINGS,
                Feature.QUESTION_OPERATORS,
                Feature.IMPLICIT_CALLS,
                Feature.SHORT_NAMES,
                Feature.WRITES_IN_WITH,
                Feature.FOLDS_DOWN);
        if (!standardStrings) {
            features.add(Feature.BACKSLASH_ESCAPES);
        }
        return new Syntax(features, SETTING_WORDS);
    }

    /** Whether a statement of the text ends its transaction. Text that cannot be read is left to the server. */
    static boolean endsTransaction(String sql) {
        try {
            TokenSpan all = Lexer.read(sql, of(true), false).all();
            // A routine's BEGIN ATOMIC ... END has semicolons outside quotes.
            boolean hasBody = all.hasAnyWord("ATOMIC");
            return all.split(";").stream().anyMatch(statement -> switch (statement.word(statement.from())) {
                case "COMMIT", "ABORT" -> true;
                case "END" -> !hasBody;
                case "ROLLBACK" -> !statement.hasAnyWord("TO");
                case "PREPARE" -> statement.is(statement.from() + 1, "TRANSACTION");
                default -> false;
            });
        } catch (UnreadableSqlException e) {
            return false;
        }
    }
}
