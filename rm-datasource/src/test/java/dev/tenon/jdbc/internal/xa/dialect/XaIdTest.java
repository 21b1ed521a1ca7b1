package dev.tenon.jdbc.internal.xa.dialect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class XaIdTest {
    @Test
    void aBranchThatAnEarlierReleasePreparedIsStillRecognised() {
        String xid = "010001a2af0c5268a70010a5b8ba18bdff86bc65aeec4abfab5432b644c68015";
        String resource = "3f2504e0-4f89-41d3-9a0c-0305e82c3301";
        String stored = xid + ".tenon1.fffffffffffffffe." + resource;
        XaId id = new XaId(RawXid.parse(xid), -2, UUID.fromString(resource));

        assertThat(XaId.parse(stored)).contains(id);
        assertThat(id).hasToString(stored);
    }
}
