package dev.tenon.proto.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import java.util.HexFormat;
import java.util.Locale;
import java.util.regex.Pattern;

/** Exactly the well-formed xids are read, each as itself. The refusal of any other is safe to log. */
public final class XidFuzzTarget {
    private static final Pattern WELL_FORMED = Pattern.compile("01[0-9a-fA-F]{62}");
    private static final Pattern REFUSAL = Pattern.compile("Not an xid[ -~]{1,150}");

    private XidFuzzTarget() {}

    public static void fuzzerTestOneInput(byte[] input) {
        checkText(new String(input, UTF_8));
        checkText(HexFormat.of().formatHex(input));
        checkBytes(input);
    }

    static void checkText(String text) {
        boolean wellFormed = WELL_FORMED.matcher(text.strip()).matches();
        try {
            assertThat(RawXid.parse(text).toString()).isEqualTo(text.strip().toLowerCase(Locale.ROOT));
            assertThat(wellFormed).as("%s was accepted", text).isTrue();
        } catch (IllegalArgumentException e) {
            checkRefusal(e, wellFormed);
        }
    }

    private static void checkBytes(byte[] bytes) {
        try {
            assertThat(RawXid.from(ByteString.copyFrom(bytes)).toByteArray()).isEqualTo(bytes);
        } catch (IllegalArgumentException e) {
            checkRefusal(e, bytes.length == RawXid.BYTES && bytes[0] == 1);
        }
    }

    private static void checkRefusal(IllegalArgumentException refusal, boolean wellFormed) {
        assertThat(wellFormed).as("a good xid was refused: %s", refusal).isFalse();
        assertThat(refusal.getMessage()).matches(REFUSAL);
    }
}
