package dev.tenon.server.internal.net;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.WireFormat;
import dev.tenon.proto.internal.Wire;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Tells what a frame will take on the heap, without parsing it. One of many short fields takes 30 times its length. */
final class FrameHeapEstimate {
    /** The object behind a message, a string or a list. */
    private static final int OBJECT_BYTES = 64;

    private FrameHeapEstimate() {}

    /** Never less than the known fields' length. The buffer's position does not move. */
    static long of(ByteBuffer frame) throws IOException {
        return of(CodedInputStream.newInstance(frame), Wire.ClientFrame.getDescriptor());
    }

    /** No message of the wire format holds its own type, so the depth is bounded. */
    private static long of(CodedInputStream in, Descriptor type) throws IOException {
        long bytes = 0;
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            FieldDescriptor field = type.findFieldByNumber(WireFormat.getTagFieldNumber(tag));
            if (field == null || WireFormat.getTagWireType(tag) != WireFormat.WIRETYPE_LENGTH_DELIMITED) {
                int start = in.getTotalBytesRead();
                in.skipField(tag);
                bytes += 2L * (in.getTotalBytesRead() - start);
            } else if (field.getJavaType() == FieldDescriptor.JavaType.MESSAGE) {
                int outer = in.pushLimit(in.readRawVarint32());
                bytes += OBJECT_BYTES + of(in, field.getMessageType());
                in.popLimit(outer);
            } else {
                int length = in.readRawVarint32();
                in.skipRawBytes(length);
                // One character that is not Latin doubles a string, and a list of numbers doubles as it grows.
                bytes +=
                        OBJECT_BYTES + (field.getJavaType() == FieldDescriptor.JavaType.BYTE_STRING ? 1L : 2L) * length;
            }
        }
        return bytes;
    }
}
