package dev.tenon.jdbc.internal.sql;

import dev.tenon.jdbc.internal.sql.SqlToken.Kind;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A run of tokens. Every index here counts from the start of the whole statement. */
public record TokenSpan(TokenizedSql source, int from, int to) {
    private static final SqlToken OUTSIDE = new SqlToken(Kind.SYMBOL, 0, 0, "", -1);

    private static final Set<String> QUERY_VERBS = Set.of("SELECT", "WITH", "VALUES", "TABLE");

    public Syntax syntax() {
        return source.syntax();
    }

    public boolean isEmpty() {
        return from >= to;
    }

    public int size() {
        return to - from;
    }

    public boolean contains(int index) {
        return index >= from && index < to;
    }

    public SqlToken token(int index) {
        return contains(index) ? source.tokens().get(index) : OUTSIDE;
    }

    public String word(int index) {
        return token(index).word();
    }

    /** Whether these keywords or symbols follow one another from the index. */
    public boolean is(int index, String... words) {
        for (int i = 0; i < words.length; i++) {
            if (!word(index + i).equals(words[i])) {
                return false;
            }
        }
        return true;
    }

    public boolean startsWith(String... words) {
        return is(from, words);
    }

    /** The index after this token, or after its brackets. */
    public int next(int index) {
        SqlToken token = token(index);
        return (token.kind() == Kind.OPEN ? token.link() : index) + 1;
    }

    /** The first of these words outside brackets, or {@link #to}. */
    public int find(int start, String... words) {
        for (int i = start; i < to; i = next(i)) {
            String here = word(i);
            for (String word : words) {
                if (here.equals(word) && !isInsideExpression(i)) {
                    return i;
                }
            }
        }
        return to;
    }

    /** Whether one of these words is here, at any depth. */
    public boolean hasAnyWord(String... words) {
        return hasAnyWord(Set.of(words));
    }

    public boolean hasAnyWord(Set<String> words) {
        for (int i = from; i < to; i++) {
            if (words.contains(word(i))) {
                return true;
            }
        }
        return false;
    }

    public TokenSpan part(int start, int end) {
        return new TokenSpan(source, Math.min(start, end), end);
    }

    public TokenSpan after(int start) {
        return part(start, to);
    }

    public TokenSpan before(int end) {
        return part(from, end);
    }

    /** What the bracket at this index encloses. */
    public TokenSpan inside(int open) {
        return part(open + 1, token(open).link());
    }

    public boolean isBracketed() {
        return is(from, "(") && next(from) == to;
    }

    public boolean isQuery() {
        TokenSpan query = this;
        while (query.is(query.from, "(")) {
            query = query.inside(query.from);
        }
        return QUERY_VERBS.contains(query.word(query.from));
    }

    public boolean hasSubquery() {
        return hasAnyWord("SELECT", "TABLE");
    }

    public List<TokenSpan> split(String separator) {
        List<TokenSpan> parts = new ArrayList<>();
        for (int start = from; start < to; ) {
            int end = find(start, separator);
            parts.add(part(start, end));
            start = end + 1;
        }
        return parts;
    }

    /** The text as the user wrote it, with the comments between its tokens. */
    public String text() {
        return isEmpty()
                ? ""
                : source.text().substring(token(from).start(), token(to - 1).end());
    }

    /** The name at this index as the catalogue stores it. */
    public String name(int index) {
        if (!token(index).isName()) {
            throw new UnreadableSqlException("a name was expected " + near(index));
        }
        String written = part(index, index + 1).text();
        if (token(index).kind() != Kind.QUOTED_NAME) {
            return syntax().cut(syntax().fold(written));
        }
        String quote = written.substring(0, 1);
        String name = written.substring(1, written.length() - 1).replace(quote + quote, quote);
        // H2 folds a name in backticks as if it had no quotes.
        return quote.equals("`") ? source.syntax().fold(name) : syntax().cut(name);
    }

    /** The names that dots join, from this index. They take {@code 2 * size - 1} tokens. */
    public List<String> path(int index) {
        List<String> path = new ArrayList<>(List.of(name(index)));
        for (int i = index + 1; is(i, ".") && token(i + 1).isName(); i += 2) {
            path.add(name(i + 1));
        }
        return path;
    }

    /** The {@link #path} that is all of this span; empty if it is anything else. */
    public List<String> asPath() {
        List<String> path = token(from).isName() ? path(from) : List.of();
        return size() == 2 * path.size() - 1 ? path : List.of();
    }

    /** Whether this is one parameter, number or string. */
    public boolean isConstant() {
        Kind last = token(to - 1).kind();
        return size() == 1
                ? last == Kind.PARAMETER || last == Kind.NUMBER || last == Kind.STRING
                : size() == 2 && is(from, "-") && last == Kind.NUMBER;
    }

    String near(int index) {
        String rest = part(index, Math.min(to, index + 3)).text();
        return rest.isEmpty() ? "at its end" : "near '" + rest.substring(0, Math.min(40, rest.length())) + "'";
    }

    /** Some clause keywords also occur in operators and index hints. */
    private boolean isInsideExpression(int index) {
        return switch (word(index)) {
            case "FROM" -> is(index - 2, "IS", "DISTINCT") || is(index - 2, "NOT", "DISTINCT");
            case "FOR" -> !Set.of("UPDATE", "SHARE", "NO", "KEY").contains(word(index + 1));
            case "ORDER", "GROUP" -> !is(index + 1, "BY") || is(index - 1, "FOR");
            case "JOIN" -> is(index - 1, "FOR");
            case "LOCK" -> !is(index + 1, "IN", "SHARE");
            case "SET" -> is(index - 1, "CHARACTER");
            default -> false;
        };
    }

    @Override
    public String toString() {
        return text();
    }

    /** This part of the application's statement as they wrote it, with the parameters that fall inside it. */
    public Sql toSql(List<@Nullable Parameter> bound) throws SQLException {
        Sql sql = new Sql();
        String text = source.text();
        // A leading comment may be a hint to the server or to a proxy.
        int copied = from == 0 ? 0 : token(from).start();
        for (int i = from; i < to; i++) {
            SqlToken token = token(i);
            if (token.kind() == SqlToken.Kind.PARAMETER) {
                sql.add(text.substring(copied, token.start())).add(token.parameter(bound));
                copied = token.end();
            } else if (token.word().equals("?") && source.syntax().has(Syntax.Feature.QUESTION_OPERATORS)) {
                sql.add(text.substring(copied, token.end())).add("?");
                copied = token.end();
            }
        }
        return sql.add(text.substring(copied, token(to - 1).end()));
    }
}
