import java.util.stream.Stream;
import org.apache.kafka.tools.AclCommand;

/** Runs kafka-acls for many lines in one JVM. Usage: Grant BOOTSTRAP USER LINE... */
public class Grant {
    public static void main(String[] args) {
        String common = "--bootstrap-server " + args[0] + " --add --allow-principal User:" + args[1] + " ";
        Stream.of(args).skip(2).forEach(line -> AclCommand.main((common + line).split(" ")));
    }
}
