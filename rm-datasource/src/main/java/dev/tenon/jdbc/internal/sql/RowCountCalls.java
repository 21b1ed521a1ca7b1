package dev.tenon.jdbc.internal.sql;

import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Makes a statement's calls of ROW_COUNT give the value of a variable, since Tenon's own SQL has run in between. */
public final class RowCountCalls {
    public static final String VARIABLE = "@tenon_row_count";

    /** It keeps the call, and so its type. */
    private static final String REPLACEMENT = "(ROW_COUNT() * 0 + " + VARIABLE + ")";

    private static final Pattern NAME = Pattern.compile("ROW_COUNT", Pattern.CASE_INSENSITIVE);

    private RowCountCalls() {}

    /** The text as it is, if it has no such call. */
    public static String replaced(String sql, Syntax syntax, boolean prepared) {
        if (!syntax.has(Syntax.Feature.VARIABLES) || !NAME.matcher(sql).find()) {
            return sql;
        }
        TokenSpan all = Lexer.read(sql, syntax, prepared).all();
        Map<Integer, String> labels = labels(all);
        StringBuilder text = new StringBuilder(sql);
        for (int i = all.to() - 1; i >= 0; i--) {
            text.insert(all.token(i).end(), labels.getOrDefault(i, ""));
            if (isCall(all, i)) {
                text.replace(all.token(i).start(), all.token(i + 2).end(), REPLACEMENT);
            }
        }
        return text.toString();
    }

    /** A column with no alias is named after its text. By the index of its last token. */
    private static Map<Integer, String> labels(TokenSpan all) {
        Map<Integer, String> labels = new HashMap<>();
        int end = all.startsWith("SELECT") ? all.find(0, "FROM", "INTO", "UNION", "LIMIT", ";") : 0;
        for (TokenSpan item : all.part(1, end).split(",")) {
            SqlToken.Kind last = item.token(item.to() - 1).kind();
            if ((last == SqlToken.Kind.CLOSE || last == SqlToken.Kind.NUMBER)
                    && IntStream.range(item.from(), item.to()).anyMatch(i -> isCall(item, i))) {
                labels.put(item.to() - 1, " AS `" + item.text().replace("`", "``") + "`");
            }
        }
        return labels;
    }

    private static boolean isCall(TokenSpan span, int at) {
        return span.is(at, "ROW_COUNT", "(", ")");
    }
}
