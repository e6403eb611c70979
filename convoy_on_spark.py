"""What spark-submit runs in place of CaffeOnSpark's jar. With -help, it lists the flags."""

import importlib.util
import sys

if __name__ == "__main__":
    if importlib.util.find_spec("pyspark") is None:
        print("error: this Python has no PySpark; run `spark-submit convoy_on_spark.py ...`", file=sys.stderr)
        raise SystemExit(2)

    from convoy.caffe_on_spark import main

    raise SystemExit(main())
