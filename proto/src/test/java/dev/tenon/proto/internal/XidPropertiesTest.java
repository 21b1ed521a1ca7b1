package dev.tenon.proto.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Locale;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Assume;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class XidPropertiesTest {
    @Property(seed = "1")
    void anXidSurvivesItsTextAndItsBytes(@ForAll("xids") RawXid xid) {
        assertThat(RawXid.parse(xid.toString())).isEqualTo(xid);
        assertThat(RawXid.parse(" \t" + xid.toString().toUpperCase(Locale.ROOT) + "\r\n"))
                .isEqualTo(xid);
        assertThat(RawXid.from(xid.toByteString())).isEqualTo(xid);
    }

    @Property(seed = "2")
    void xidsAndTheirBytesSortByDeadline(@ForAll("xids") RawXid one, @ForAll("xids") RawXid other) {
        Assume.that(one.deadline() != other.deadline());
        boolean earlier = one.deadline() < other.deadline();
        assertThat(one.compareTo(other) < 0).isEqualTo(earlier);
        assertThat(Arrays.compareUnsigned(one.toByteArray(), other.toByteArray()) < 0)
                .isEqualTo(earlier);
    }

    @Property(seed = "3", tries = 3000)
    void anEditedXidIsReadExactlyOrRefused(
            @ForAll("xids") RawXid xid,
            @ForAll @IntRange(max = 63) int position,
            @ForAll @IntRange(max = 1) int removed,
            @ForAll("edits") String inserted) {
        XidFuzzTarget.checkText(new StringBuilder(xid.toString())
                .replace(position, position + removed, inserted)
                .toString());
    }

    @Property(seed = "4")
    void arbitraryInputIsReadExactlyOrRefused(@ForAll byte[] input) {
        XidFuzzTarget.fuzzerTestOneInput(input);
    }

    @Provide
    Arbitrary<RawXid> xids() {
        Arbitrary<Long> any = Arbitraries.longs();
        return Combinators.combine(Arbitraries.longs().between(0, (1L << 56) - 1), any, any, any)
                .as(RawXid::new);
    }

    /** With digits of other scripts, which Java's number parsers accept. */
    @Provide
    Arbitrary<String> edits() {
        return Arbitraries.of("", "0", "2", "f", "F", "g", "+", "-", " ", "\n", "\0", "１", "٣", "Ａ", "\ud800");
    }
}
