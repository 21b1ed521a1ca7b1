package dev.tenon.jdbc.internal.sql;

import dev.tenon.jdbccommon.internal.sql.Parameter;
import java.sql.PreparedStatement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A statement with parameters in place of its literals, so that statements which differ only in those share an analysis. */
public record MaskedSql(String text, List<@Nullable Parameter> literals) {
    /** It stands for a value, and is never sent. */
    public record Literal(TokenSpan span) implements Parameter {
        @Override
        public void bind(PreparedStatement statement, int position) {
            throw new UnsupportedOperationException();
        }

        @Override
        public Object value() {
            return span;
        }
    }

    /** Null if the text cannot be read, or has a question mark of its own. */
    public static @Nullable MaskedSql of(String sql, Syntax syntax) {
        if (sql.indexOf('?') >= 0) {
            return null;
        }
        TokenSpan all;
        try {
            all = Lexer.read(sql, syntax, false).all();
        } catch (UnreadableSqlException e) {
            return null;
        }
        StringBuilder text = new StringBuilder(sql.length());
        List<@Nullable Parameter> literals = new ArrayList<>();
        int copied = 0;
        for (int i = 0; i < all.to(); i++) {
            SqlToken token = all.token(i);
            // A minus sign belongs to its number.
            if (token.kind() == SqlToken.Kind.STRING || (token.kind() == SqlToken.Kind.NUMBER && !all.is(i - 1, "-"))) {
                text.append(sql, copied, token.start()).append(" ? ");
                literals.add(new Literal(all.part(i, i + 1)));
                copied = token.end();
            }
        }
        return new MaskedSql(text.append(sql, copied, sql.length()).toString(), literals);
    }
}
