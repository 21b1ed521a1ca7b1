package dev.tenon.jdbc.internal.postgres;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.SimpleHasher;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import java.util.HexFormat;

/** Hashes bytes whose image is {@code \x} and hexadecimal digits. */
record ByteaHasher() implements ValueHasher {
    private static final ByteString HEX_MARK = ByteString.copyFromUtf8("\\x");

    @Override
    public int ofStored(ByteString image) {
        if (!image.startsWith(HEX_MARK)) {
            return UNKNOWN;
        }
        ByteString digits = image.substring(2, Math.min(image.size(), 2 + 2 * SimpleHasher.PREFIX_BYTES));
        return ofValue(HexFormat.of().parseHex(digits.toStringUtf8()));
    }

    @Override
    public int ofValue(Object value) {
        return SimpleHasher.BYTES.ofValue(value);
    }
}
