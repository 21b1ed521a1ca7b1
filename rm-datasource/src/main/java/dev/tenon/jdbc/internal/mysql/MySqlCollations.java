package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.SimpleHasher;
import dev.tenon.jdbc.internal.schema.TextHasher;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import java.util.regex.Pattern;

/** The collations whose equality is known. Those tailored to a language have rules of their own, and are not. */
public final class MySqlCollations {
    private static final Pattern UNICODE = Pattern.compile("utf8(mb[34])?_((general|unicode|unicode_520)(_nopad)?_ci"
            + "|(0900|uca1400|uca1400_nopad)_a[is]_c[is]|(0900_|nopad_)?bin)");

    private static final Pattern SINGLE_BYTE =
            Pattern.compile("(latin1|ascii)_((swedish|general)(_nopad)?_c[is]|(nopad_)?bin)");

    private MySqlCollations() {}

    public static ValueHasher hasher(String collation, boolean labels) {
        if (UNICODE.matcher(collation).matches()) {
            return new TextHasher(TextHasher.Alphabet.FOLDED, labels);
        }
        return SINGLE_BYTE.matcher(collation).matches()
                ? new TextHasher(TextHasher.Alphabet.ASCII, labels)
                : SimpleHasher.NONE;
    }
}
