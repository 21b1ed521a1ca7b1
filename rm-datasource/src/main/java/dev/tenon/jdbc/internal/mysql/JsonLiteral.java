package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Writes a JSON document as SQL. MySQL's parser would read 12.50 as a double, so such decimals are put in after it. */
final class JsonLiteral {
    /** Keeps a row within the room that its statement has beyond its values. Later decimals return as doubles. */
    private static final int MAX_ADDED_CHARS = 8 * 1024;

    private static final Pattern TOKEN = Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\":?|[\\[\\]{},]|-?\\d[-+.\\de]*+");
    private static final Pattern TRAILING_ZERO = Pattern.compile("-?\\d+\\.\\d+0");

    private JsonLiteral() {}

    /** The document is in the server's own spelling. */
    static String of(ByteString document) {
        StringBuilder decimals = new StringBuilder();
        // An Integer is a position in an array, and a String the quoted key of a member.
        List<Object> path = new ArrayList<>();
        Matcher tokens = TOKEN.matcher(document.toStringUtf8());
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
            } else if (TRAILING_ZERO.matcher(token).matches()) {
                String decimal = ", " + text(ByteString.copyFromUtf8(spell(path))) + ", " + token;
                if (decimals.length() + decimal.length() > MAX_ADDED_CHARS) {
                    break;
                }
                decimals.append(decimal);
            }
        }
        return decimals.isEmpty() ? text(document) : "JSON_REPLACE(" + text(document) + decimals + ")";
    }

    private static String spell(List<Object> path) {
        StringBuilder spelling = new StringBuilder("$");
        path.forEach(leg -> spelling.append(leg instanceof Integer ? "[" + leg + "]" : "." + leg));
        return spelling.toString();
    }

    private static String text(ByteString utf8) {
        return "_utf8mb4 " + MySqlRowFormat.hex(utf8);
    }
}
