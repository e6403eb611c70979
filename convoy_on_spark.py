"""What spark-submit runs in place of CaffeOnSpark's jar. `convoy_on_spark.py -help` lists the flags."""

from convoy.caffe_on_spark import main

if __name__ == "__main__":
    raise SystemExit(main())
