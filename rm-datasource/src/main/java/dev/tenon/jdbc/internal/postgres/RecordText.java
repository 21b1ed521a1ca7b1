package dev.tenon.jdbc.internal.postgres;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads the server's text for a row, such as {@code (1,,"a ""b""")}. */
final class RecordText {
    private RecordText() {}

    /** The text of each field; null for SQL NULL. */
    static List<@Nullable ByteString> fields(String record) {
        List<@Nullable ByteString> fields = new ArrayList<>();
        StringBuilder field = new StringBuilder();
        boolean present = false;
        boolean quoted = false;
        for (int at = 1; at < record.length(); at++) {
            char c = record.charAt(at);
            if (!quoted && (c == ',' || c == ')')) {
                fields.add(present ? ByteString.copyFromUtf8(field.toString()) : null);
                field.setLength(0);
                present = false;
                continue;
            }
            present = true;
            if (c == '\\' || (c == '"' && quoted && record.charAt(at + 1) == '"')) {
                field.append(record.charAt(++at));
            } else if (c == '"') {
                quoted = !quoted;
            } else {
                field.append(c);
            }
        }
        return fields;
    }
}
