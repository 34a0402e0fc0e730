import org.apache.thrift.TApplicationException;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.TSocket;
import org.apache.thrift.transport.layered.TFramedTransport;

/** Usage: Ask PORT WORD... Prints each word's count or error, all asked on one connection. */
public class Ask {
    public static void main(String[] arguments) throws Exception {
        try (var transport = new TFramedTransport(new TSocket("127.0.0.1", Integer.parseInt(arguments[0])))) {
            transport.open();
            var client = new WordCountQueryService.Client(new TBinaryProtocol(transport));
            for (int index = 1; index < arguments.length; index++) {
                try {
                    System.out.println(client.query(arguments[index]));
                } catch (TApplicationException refusal) {
                    System.out.println(refusal.getMessage());
                }
            }
        }
    }
}
