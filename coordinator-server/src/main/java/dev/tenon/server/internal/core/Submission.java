package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.Log;
import dev.tenon.proto.internal.Wire;

/** A command on its way through the log. */
public record Submission(Caller caller, Log.Command command) {
    public static Submission of(Caller caller, Wire.Request request) {
        return new Submission(
                caller, Log.Command.newBuilder().setRequest(request).build());
    }

    Wire.Request request() {
        return command.getRequest();
    }
}
