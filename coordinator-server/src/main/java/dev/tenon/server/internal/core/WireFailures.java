package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Wire;
import org.jspecify.annotations.Nullable;

/** Makes the refusals that clients see. */
public final class WireFailures {
    private WireFailures() {}

    public static Wire.Failure of(Wire.Failure.Code code, String message) {
        return Wire.Failure.newBuilder().setCode(code).setMessage(message).build();
    }

    public static Wire.Failure invalid(String message) {
        return of(Wire.Failure.Code.INVALID, message);
    }

    static Wire.Failure lowDisk() {
        return of(
                Wire.Failure.Code.LIMIT,
                "Refused by the coordinator's limit " + ServerLimits.Limit.MIN_FREE_DISK_MB
                        + ": its disk is nearly full. It takes new work again once there is room.");
    }

    static Wire.Failure limit(Object name, long value, String what) {
        return of(Wire.Failure.Code.LIMIT, "Refused by the coordinator's limit " + name + " (" + value + "): " + what);
    }

    /** With no failure, it says that the request succeeded. */
    static Wire.Response response(Wire.@Nullable Failure failure) {
        return failure == null
                ? Wire.Response.getDefaultInstance()
                : Wire.Response.newBuilder().setFailure(failure).build();
    }

    static Wire.Response response(Wire.@Nullable Failure failure, Wire.Verdict verdict) {
        return response(failure).toBuilder().setVerdict(verdict).build();
    }
}
