package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The image of a JSON document on MySQL. Its text does not tell a decimal from a double, so the image lists the
 * decimals, and a literal puts them in after the text has been parsed.
 *
 * @param text in the server's own spelling
 * @param isLossy whether the text stands for other values than the document has, such as a string for a date
 */
record JsonImage(ByteString text, List<String> decimals, boolean isLossy) {
    private static final char LOSSY = '!';

    /** Keeps a row within the room that its statement has beyond its values. */
    private static final int MAX_ADDED_CHARS = 24 * 1024;

    private static final Pattern TOKEN = Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\":?|[\\[\\]{},]|-?\\d[-+.\\de]*+");

    /** No double is printed like that. The first release listed no decimals, and went by this alone. */
    private static final Pattern TRAILING_ZERO = Pattern.compile("-?\\d+\\.\\d+0");

    private record Decimal(String path, String digits) {
        String arguments() {
            return ", " + string(ByteString.copyFromUtf8(path)) + ", "
                    + (digits.contains(".") ? digits : "CAST(" + digits + " AS DECIMAL(65))");
        }
    }

    /** The template that gives a document's image. */
    static String template() {
        String text = "CAST(%s AS CHAR CHARACTER SET utf8mb4)".formatted(Sql.HOLE);
        String decimals =
                ("(SELECT JSON_ARRAYAGG(tenon_value) FROM JSON_TABLE(JSON_EXTRACT(%s, '$', '$**.*', '$**[*]'), '$[*]'"
                                + " COLUMNS (tenon_value JSON PATH '$')) tenon_values WHERE JSON_TYPE(tenon_value) = 'DECIMAL')")
                        .formatted(Sql.HOLE);
        return "CAST(CONCAT(IF(%s = CAST(%s AS JSON), IFNULL(CONCAT('%s', %s, '%s'), ''), '%s'), %s) AS BINARY)"
                .formatted(Sql.HOLE, text, Column.DECIMALS, decimals, Column.DECIMALS, LOSSY, text);
    }

    static JsonImage of(ByteString image) {
        if (!Column.listsDecimals(image)) {
            boolean isLossy = image.byteAt(0) == LOSSY;
            return new JsonImage(isLossy ? image.substring(1) : image, List.of(), isLossy);
        }
        int end = 1;
        while (image.byteAt(end) != Column.DECIMALS) {
            end++;
        }
        String list = image.substring(2, end - 1).toStringUtf8();
        return new JsonImage(image.substring(end + 1), List.of(list.split(", ", -1)), false);
    }

    /**
     * Whether {@link #literal} gives the document back. It cannot if a decimal and another number are spelled alike.
     */
    boolean isExact() {
        List<Decimal> found = decimals.isEmpty() ? List.of() : findDecimals();
        return !isLossy
                && found.size() == decimals.size()
                && found.stream()
                                .mapToLong(decimal -> decimal.arguments().length())
                                .sum()
                        <= MAX_ADDED_CHARS;
    }

    String literal() {
        StringBuilder arguments = new StringBuilder();
        for (Decimal decimal : findDecimals()) {
            if (arguments.length() < MAX_ADDED_CHARS) {
                arguments.append(decimal.arguments());
            }
        }
        return arguments.isEmpty() ? string(text) : "JSON_REPLACE(" + string(text) + arguments + ")";
    }

    private List<Decimal> findDecimals() {
        Set<String> listed = Set.copyOf(decimals);
        List<Decimal> found = new ArrayList<>();
        // An Integer is a position in an array, and a String the quoted key of a member.
        List<Object> path = new ArrayList<>();
        Matcher tokens = TOKEN.matcher(text.toStringUtf8());
        while (tokens.find()) {
            String token = tokens.group();
            int last = path.size() - 1;
            if (token.equals("[") || token.equals("{")) {
                path.add(token.equals("[") ? (Object) 0 : "");
            } else if (token.equals("]") || token.equals("}")) {
                path.remove(last);
            } else if (token.equals(",") && path.get(last) instanceof Integer position) {
                path.set(last, position + 1);
            } else if (token.endsWith(":")) {
                path.set(last, token.substring(0, token.length() - 1));
            } else if (listed.contains(token) || TRAILING_ZERO.matcher(token).matches()) {
                found.add(new Decimal(spell(path), token));
            }
        }
        return found;
    }

    private static String spell(List<Object> path) {
        StringBuilder spelling = new StringBuilder("$");
        path.forEach(leg -> spelling.append(leg instanceof Integer ? "[" + leg + "]" : "." + leg));
        return spelling.toString();
    }

    private static String string(ByteString utf8) {
        return "_utf8mb4 " + MySqlRowFormat.hex(utf8);
    }
}
