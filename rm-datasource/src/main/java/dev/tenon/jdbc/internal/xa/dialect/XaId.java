package dev.tenon.jdbc.internal.xa.dialect;

import dev.tenon.proto.internal.RawXid;
import java.util.HexFormat;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A branch's name in the database. It says all that recovery needs, and has no character that needs quoting.
 *
 * @param resource tells this resource's branches from others on the same server
 */
public record XaId(RawXid xid, long branchId, UUID resource) {
    /** The 1 is the version of this format. */
    private static final String TAG = ".tenon1.";

    private static final Pattern TEXT = Pattern.compile("(01\\p{XDigit}{62})" + Pattern.quote(TAG)
            + "(\\p{XDigit}{16})\\.(\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12})");

    /** Empty for a transaction that is not Tenon's. */
    public static Optional<XaId> parse(String text) {
        Matcher parts = TEXT.matcher(text);
        return parts.matches()
                ? Optional.of(new XaId(
                        RawXid.parse(parts.group(1)),
                        HexFormat.fromHexDigitsToLong(parts.group(2)),
                        UUID.fromString(parts.group(3))))
                : Optional.empty();
    }

    /** What follows the xid. Each of the two fits XA's 64 bytes. */
    public String qualifier() {
        return TAG + HexFormat.of().toHexDigits(branchId) + "." + resource;
    }

    @Override
    public String toString() {
        return xid + qualifier();
    }
}
